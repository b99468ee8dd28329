"""A memory, a table and a bucket on the stand-ins, and each actor's view of them."""

from agentcore_assistant.aws import Aws
from agentcore_assistant.data import ActorData, ReminderPlan, Repeating
from agentcore_assistant.data.forgetting import delete_passages, find_candidates
from agentcore_assistant.settings.data import DataSettings
from agentcore_assistant.settings.memory import MemorySettings, MetadataKeySettings, Namespace

NAMESPACES = (
    Namespace(kind="preference", template="/app/{actorId}/preferences/"),
    Namespace(kind="fact", template="/app/{actorId}/facts/"),
    Namespace(kind="note", template="/app/{actorId}/notes/"),
    Namespace(kind="summary", template="/app/{actorId}/summaries/{sessionId}/"),
)
KEYS = (
    MetadataKeySettings(key="type", type="STRING", allowed=("bed", "care")),
    MetadataKeySettings(key="section", type="STRING"),
    MetadataKeySettings(key="plants", type="STRINGLIST"),
    MetadataKeySettings(key="area", type="NUMBER", minimum=0, maximum=500),
    MetadataKeySettings(key="source", type="STRING", indexed=False),
)


def create_memory(cloud, namespaces=NAMESPACES, keys=KEYS):
    return cloud.memory.create(MemorySettings(id="ignored", namespaces=namespaces, keys=keys))


class Stores:
    def __init__(self, cloud, clock, name="first", **memory):
        self.cloud, self.clock = cloud, clock
        self.aws = Aws(cloud.session())
        self.memory = create_memory(cloud, **memory)
        self.data = DataSettings(table_name=name, bucket_name=f"{name}-{cloud.account}")
        cloud.create_table(self.data.table_name)
        cloud.create_bucket(self.data.bucket_name)

    def of(self, actor):
        return ActorData(self.aws, actor, self.memory, self.data, self.clock)

    def extracted(self, namespace, text, **details):
        """Add a record as a strategy would."""
        return self.cloud.memory.add_record(self.memory.id, namespace, text, **details)

    def records(self, path="/app/"):
        return self.cloud.memory.records(self.memory.id, path)

    def events(self, actor=None):
        return self.cloud.memory.events(self.memory.id, actor)

    def rows(self):
        return self.cloud.client("dynamodb").scan(TableName=self.data.table_name)["Items"]

    def versions(self):
        listed = self.cloud.client("s3").list_object_versions(Bucket=self.data.bucket_name)
        return [
            version["Key"]
            for kind in ("Versions", "DeleteMarkers")
            for version in listed.get(kind, [])
        ]


def texts(records):
    return [record.text for record in records]


def forget(data, fact, *words, keep=None):
    """Forget as a model would that chooses the passages with any of the words."""
    now = data.clock.now()
    candidates = find_candidates(data, [fact], now)
    passages = (passage for item in candidates.items for passage in item.passages)
    edits = {
        p.id: (keep or {}).get(p.text, "") for p in passages if any(w in p.text for w in words)
    }
    return [passage.text for _, passage in delete_passages(data, candidates, edits, now)]


def fill(data):
    """Give an actor some of everything."""
    data.memory.record_turn("c1", "t1", "I only use organic fertilizer", "Noted")
    data.memory.record_turn("c1", "t2", "I grow 깻잎\u2028by the door", "Good")
    data.memory.record_turn("c2", "t3", "Water the ferns", "Done", extract=False)
    data.profile.update(name="Min", time_zone="Asia/Seoul")
    data.notes.save("북쪽 화단", "Sown", {"plants": ["basil"]}, turn_id="t1")
    data.notes.save("북쪽 화단", "Full", {"plants": [*"abcdef", "깻잎"], "area": 2.5}, turn_id="t2")
    data.files.write("plan.md", "old")
    data.files.write("plan.md", "콩\r\n")
    daily = ReminderPlan(text="Water", when=Repeating(times=["08:00"]), time_zone="Asia/Seoul")
    data.reminders.create(daily, write_id="t1#0")
