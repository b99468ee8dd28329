"""Builds a turn's prompt, with its photos, their description and the earlier photos in view."""

import asyncio
from collections.abc import Callable

from agentcore_assistant.agent import photos, prompt
from agentcore_assistant.agent.assistant import Assistant
from agentcore_assistant.agent.engines.base import Prompt
from agentcore_assistant.agent.selection import Context
from agentcore_assistant.agent.tools.context import ToolContext
from agentcore_assistant.data.progress import Progress
from agentcore_assistant.ids import digest
from agentcore_assistant.protocol import MAX_PHOTOS, Usage
from agentcore_assistant.settings.models import model_profile

# For a text model that cannot see, the vision model looks again in this many turns.
FOLLOW_UPS = 3


async def prompt_with_photos(
    assistant: Assistant,
    turn: ToolContext,
    context: Context,
    progress: Progress,
    on_usage: Callable[[Usage], None],
) -> Prompt:
    """A description is added to `turn.request` and to `progress`, so that it is kept."""
    request, models, vision = turn.request, assistant.models, assistant.vision
    telemetry = assistant.telemetry.for_turn(request.turn_id)
    sees = vision is None or model_profile(models.model_id).sees_photos
    new, unreadable = await photos.prepare_for(models.for_photos, request.photos)
    in_view = assistant.states.of(request).photos
    history = context.history if sees else context.history[-FOLLOW_UPS:]
    earlier = await in_view.of(history, MAX_PHOTOS - len(new), turn.data.media, telemetry)
    in_view.add(digest(request.turn_id), new)

    to_describe = new
    if not (new or sees) and request.origin == "message":
        to_describe = [photo for of_turn in reversed(earlier.values()) for photo in of_turn]
    if vision and to_describe:
        last = history[-1] if history else None
        # An earlier attempt may have paid for it.
        description = prompt.description_in(progress.turn.message) or await asyncio.to_thread(
            vision.describe, to_describe, prompt.message_of(request), last, on_usage
        )
        if description:
            request = turn.request = prompt.with_description(request, description)
        if progress.turn.message:
            progress.turn = progress.turn.model_copy(update={"message": prompt.message_of(request)})
    if not sees:
        new, earlier = [], {}
    return prompt.build(assistant.instructions, request, context, new, unreadable, earlier)
