"""Loads the samples of a released format into a local deployment, without the code under test."""

import base64
import gzip
import json
from datetime import datetime

from tests.support import ROOT
from tests.support.photos import picture
from tests.support.sprout import GROUP

V1, V2 = ROOT / "tests/release/v1", ROOT / "tests/release/v2"
ACCOUNT = "100000000001"
SUPERGROUP = -1000042


class Release:
    """A Sprout that holds the samples' rows, events, records, files and schedules."""

    def __init__(self, sprout, samples):
        self._sprout, self._cloud = sprout, sprout.cloud
        self._queued = json.loads((samples / "queue.json").read_text())
        text = (samples / "stored.json").read_text()
        # Memory chooses the ids of records, and rows refer to them.
        for record in json.loads(text)["records"]:
            text = text.replace(record["memoryRecordId"], self._add_record(record))
        self._load(json.loads(text))
        sprout.telegram.migrate(GROUP, SUPERGROUP)
        for job in self._queued.values():
            message = job.get("message", {})
            for photo in filter(None, message.get("attachments", [message.get("picture")])):
                sprout.telegram._files[photo["file_id"]] = picture()

    def receive(self, *names):
        """Run queue messages that the release sent."""
        for name in names:
            job = self._queued[name]
            self._cloud.client("sqs").send_message(
                QueueUrl=self._sprout.template.at("Inbox/Queue").ref,
                MessageBody=json.dumps(job),
                MessageGroupId=job["chat_key"],
                MessageDeduplicationId=job["id"],
            )
        self._sprout.drain()

    def _add_record(self, record):
        metadata = {k: v for k, v in record["metadata"].items() if not k.startswith("x-amz-")}
        return self._cloud.memory.add_record(
            self._sprout.memory_id,
            record["namespaces"][0],
            record["content"]["text"],
            metadata,
            datetime.fromisoformat(record["createdAt"]),
        )

    def _load(self, stored):
        sprout, client = self._sprout, self._cloud.client
        sprout.schedules.cancel_all()
        for row in stored["rows"]:
            # The upgrade's deploy has replaced the webhook's secret.
            if not row["pk"]["S"].startswith("webhook#"):
                client("dynamodb").put_item(TableName=sprout.places.table_name, Item=row)
        for file in stored["files"]:
            bucket = sprout.places.bucket_name
            client("s3").put_object(Bucket=bucket, Key=file["key"], Body=_content(file))
        for event in stored["events"]:
            fields = ("actorId", "sessionId", "eventTimestamp", "payload", "metadata")
            client("bedrock-agentcore").create_event(
                memoryId=sprout.memory_id,
                extractionMode="SKIP",
                **{field: event[field] for field in fields},
            )
        for schedule in stored["schedules"]:
            due = datetime.fromisoformat(schedule["due"])
            sprout.schedules.restore(schedule["definition"], due)


def _content(file):
    if "base64" in file:
        return base64.b64decode(file["base64"])
    if "gzipped_text" in file:  # Kept as text, since it holds ids of records.
        return gzip.compress(file["gzipped_text"].encode())
    return file["text"].encode()
