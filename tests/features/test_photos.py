"""Photos, albums, and the kinds of message that the assistant cannot read."""

import io

from PIL import Image

from agentcore_assistant.settings.agent import ModelSettings
from agentcore_local.bedrock import ToolCall
from tests.support.photos import images_in, picture
from tests.support.sprout import ADA


def opened_images(request):
    return [Image.open(io.BytesIO(source)) for source in images_in(request)]


def test_a_photo_is_described_by_the_vision_model_and_can_be_acted_on(sprout, telegram):
    models = ModelSettings.from_environment(sprout.agent.environment)
    sprout.say(ADA, "I never use pesticides")
    save = ToolCall("save_note", {"name": "rose", "text": "Has aphids"})
    sprout.model.script("Aphids on a rose.", save, "Noted.")
    assert sprout.send(telegram.chat(ADA).photo(picture(), "Note this")) == ["Noted."]
    _, look, turn, _ = sprout.model.requests
    assert (look["modelId"], len(opened_images(look))) == (models.vision_model_id, 1)
    assert (turn["modelId"], len(opened_images(turn))) == (models.model_id, 1)
    assert "never use pesticides" in sprout.prompt
    assert "Aphids on a rose." in sprout.prompt


def test_a_retry_does_not_have_a_photo_described_again(sprout, telegram):
    def describe_and_then_fail(_):
        sprout.cloud.faults.fail("ConverseStream", "ModelErrorException")
        return "Aphids on a rose."

    sprout.model.script(describe_and_then_fail, "Use soap.")
    sprout.send(telegram.chat(ADA).photo(picture()))
    sprout.advance(60)
    assert telegram.texts(ADA) == ["Use soap."]
    assert "Aphids on a rose." in sprout.prompt


def test_forget_erases_the_photos_in_view(sprout, telegram):
    sprout.send(telegram.chat(ADA).photo(picture()))
    assert "_media/" in sprout.stored()
    sprout.say(ADA, "/forget")
    sprout.say(ADA, "/forget confirm")
    assert "_media/" not in sprout.stored()


def test_an_album_that_reaches_separate_webhooks_is_one_turn(sprout, telegram):
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
    album = telegram.chat(ADA).album([picture(c) for c in colours], "Which is ripe?", caption_on=1)
    for update in reversed(album):
        sprout.function("webhook").configure({})
        assert sprout.post(update) == 200
    sprout.drain()
    request, _ = sprout.model.requests
    brightest = [
        max(range(3), key=image.getpixel((0, 0)).__getitem__) for image in opened_images(request)
    ]
    assert brightest == [0, 1, 2]
    assert "Which is ripe?" in sprout.prompt
    assert len(telegram.sent(ADA)) == 1


def test_an_image_file_beyond_the_models_limits_is_resized(sprout, telegram):
    panorama = picture(size=(9000, 90), format="PNG")
    assert len(sprout.send(telegram.chat(ADA).document(panorama, "image/png", "wide.png"))) == 1
    [image] = opened_images(sprout.model.requests[-1])
    assert image.width <= 8000
    assert 90 <= image.width / image.height <= 110


def test_other_kinds_of_message_get_one_line_and_cost_no_model_call(sprout, telegram):
    chat = telegram.chat(ADA)
    for update in (chat.sticker(), chat.update({"dice": {"value": 3}})):
        [reply] = sprout.send(update)
        assert "can't read that kind" in reply
    assert sprout.model.requests == []
