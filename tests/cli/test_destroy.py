import pytest

from agentcore_cli.template import Template
from tests.support.account import Leftovers, Stack
from tests.support.project import SECRET

EVERYTHING = {"memory", "table", "bucket", "key", "secret", "image", "log group"}
ANOTHERS_IMAGE = "cdk-hnb659fds-container-assets:another"


class Destroyer:
    def __init__(self, project):
        project.start_running()
        self.project, self.cloud, self.sprout = project, project.cloud, project.deployment
        self.rest = Leftovers(self.cloud)
        [(repository, self.tag)] = Template(project.stack.template).images
        self.image = f"{repository}-{self.cloud.account}-{self.cloud.region}:{self.tag}"
        self.rest.images = {self.image: 2_000_000_000, ANOTHERS_IMAGE: 1}
        self.bucket = self.sprout.places.bucket_name
        s3 = self.cloud.client("s3")
        s3.put_object(Bucket=self.bucket, Key="tg_42_1/a", Body=b"old")
        s3.delete_object(Bucket=self.bucket, Key="tg_42_1/a")
        self.cloud.memory.add_record(self.sprout.memory_id, "/sprout/tg_42_1/long_term/facts/", "x")

    def __call__(self, *arguments, status=0, typed=None):
        result = self.project.run("destroy", "--stack", "Sprout", *arguments, typed=typed)
        assert result.exit_code == status, result.output
        return result.output

    def beside(self, **properties):
        resources = {"Thing": {"Type": "Custom::Thing", "Properties": properties}}
        self.project.cloudformation.stacks.append(Stack("Other", {"Resources": resources}))

    @property
    def remaining(self):
        client = self.cloud.client
        exists = {
            "memory": not self.rest.memory_is_gone,
            "table": client("dynamodb").list_tables()["TableNames"],
            "bucket": client("s3").list_buckets()["Buckets"],
            "key": self.rest.key_state == "Enabled",
            "secret": "DeletedDate"
            not in client("secretsmanager").describe_secret(SecretId=SECRET),
            "image": self.image in self.rest.images,
            "log group": client("logs").describe_log_groups()["logGroups"],
        }
        assert ANOTHERS_IMAGE in self.rest.images
        return {name for name, found in exists.items() if found}


@pytest.fixture
def destroy(project):
    return Destroyer(project)


@pytest.mark.parametrize(
    ("arguments", "typed"), [([], "n\ny\n\n"), ([], "n\ny\nyes\n"), (["--yes"], "Sprout\n")]
)
def test_the_stack_and_webhook_go_and_the_rest_is_listed(destroy, telegram, arguments, typed):
    report = destroy(*arguments, typed=typed)

    assert destroy.project.stack.status == "DELETE_COMPLETE"
    assert telegram.webhook is None
    assert destroy.remaining == EVERYTHING
    assert f"$ 0.20  image         {destroy.image}  (2,000.0 MB)" in report
    assert f"{destroy.sprout.memory_id}  (1 records)" in report
    assert "$ 1.60  in all" in report
    assert report.count("  $") == len(EVERYTHING) + 1


@pytest.fixture
def with_data(destroy):
    destroy.cloud.client("s3").put_object(
        Bucket=destroy.bucket, Key="tg_42_1/plan.md", Body=b"Leeks"
    )
    return destroy


def archives(destroy):
    return [path.read_text() for path in sorted(destroy.project.folder.glob("*.jsonl"))]


@pytest.mark.parametrize(("arguments", "typed"), [([], "\ny\n\n"), (["--yes", "--export"], None)])
def test_an_export_comes_first_and_replaces_no_file(with_data, cloud, arguments, typed):
    earlier = with_data.project.folder / f"Sprout-{cloud.clock.now():%Y-%m-%d}.jsonl"
    earlier.write_text("earlier")
    seen = []
    cloud.faults.on("DeleteStack", lambda _: seen.extend(archives(with_data)))

    with_data(*arguments, typed=typed)

    assert ["Leeks" in text for text in seen] == [True, False]


def test_the_export_can_be_declined(with_data):
    with_data(typed="n\ny\n\n")

    assert (archives(with_data), with_data.project.stack.status) == ([], "DELETE_COMPLETE")


def test_a_failed_export_leaves_the_stack(with_data, cloud):
    cloud.faults.fail("GetObject", "AccessDenied", times=None)

    with_data("--yes", "--export", "--delete-kept", status=1)

    assert with_data.project.stack.status == "CREATE_COMPLETE"


def test_what_was_kept_can_be_exported_later(with_data):
    with_data("--yes")

    result = with_data.project.run("memory", "export", "all.jsonl", "--all", "--stack", "Sprout")

    [archive] = archives(with_data)
    assert "Leeks" in archive, result.output
    assert '"type":"record"' in archive


def test_what_was_deleted_cannot_be_exported(destroy):
    destroy("--yes", "--delete-kept")

    result = destroy.project.run("memory", "export", "all.jsonl", "--all", "--stack", "Sprout")

    assert "Found no data kept by a stack named Sprout" in result.output


def test_nothing_happens_without_consent(destroy, telegram):
    destroy("--delete-kept", typed="n\nn\n", status=1)

    assert destroy.project.stack.status == "CREATE_COMPLETE"
    assert telegram.webhook


def test_typing_the_name_deletes_it_all_and_the_key_last(destroy, cloud):
    seen = []
    cloud.faults.on("ScheduleKeyDeletion", lambda _: seen.append(destroy.remaining))

    destroy(typed="n\ny\nSprout\n")

    assert seen == [{"key"}]
    assert destroy.remaining == set()
    assert "Nothing of it is kept" in destroy()


def test_what_was_kept_can_be_deleted_later(destroy):
    destroy("--yes")

    destroy("--delete-kept")

    assert destroy.remaining == set()


def test_what_another_stack_uses_stays(destroy):
    destroy.beside(Image=f"repository:{destroy.tag}", Secret=SECRET)

    report = destroy("--yes", "--delete-kept")

    assert destroy.remaining == {"image", "secret"}
    assert report.count("stays: used by Other") == 2


def test_a_memory_that_a_new_stack_has_attached_stays_with_its_key(destroy, cloud):
    destroy("--yes")
    destroy.beside(Memory=cloud.memory.arn(destroy.sprout.memory_id))
    destroy.project.cloudformation.stacks[-1].name = "Sprout"

    destroy("--only-kept", "--delete-kept")

    assert destroy.remaining == {"memory", "key"}
    assert destroy.project.cloudformation.stacks[-1].status == "CREATE_COMPLETE"


def test_a_retained_bucket_that_is_not_the_assistants_stays_with_the_key(destroy, cloud):
    stack = destroy.project.stack
    stack.template["Resources"]["Mine"] = {"Type": "AWS::S3::Bucket", "DeletionPolicy": "Retain"}
    stack.physical_ids["Mine"] = cloud.create_bucket(f"mine-{cloud.account}")

    report = destroy("--yes", "--delete-kept")

    assert f"also retained AWS::S3::Bucket mine-{cloud.account}" in report
    assert destroy.remaining == {"bucket", "key"}


def test_data_that_is_not_retained_is_warned_of_first(destroy):
    table = destroy.sprout.template.at("Inbox/Table").logical_id
    destroy.project.stack.template["Resources"][table]["DeletionPolicy"] = "Delete"

    assert f"{table} is not retained" in destroy(typed="n\nn\n", status=1)


def test_a_failure_keeps_the_key_and_a_second_run_finishes(destroy, cloud):
    cloud.faults.fail("DeleteTable", "AccessDeniedException", 400)

    assert "Not deleted: table" in destroy("--yes", "--delete-kept", status=1)
    assert destroy.remaining == {"table", "key"}

    destroy("--delete-kept")
    assert destroy.remaining == set()


def test_a_webhook_that_the_stack_failed_to_remove_is_removed(destroy, telegram):
    telegram.faults.fail("deleteWebhook", "Bad Request", status=400)

    destroy("--yes")

    assert telegram.webhook is None


def test_a_webhook_that_now_belongs_elsewhere_stays(destroy, telegram):
    telegram.webhook = {"url": "https://elsewhere.example/"}

    destroy("--yes")

    assert telegram.webhook


def test_a_revoked_token_does_not_stop_it(destroy, telegram):
    telegram.token = "1:another-token"

    assert "may still hold the webhook" in destroy("--yes")


def test_a_stack_that_does_not_delete_leaves_all_as_it_is(destroy, telegram):
    destroy.project.cloudformation.delete_ends_in = "DELETE_FAILED"

    assert "DELETE_FAILED" in destroy("--yes", "--delete-kept", status=1)
    assert destroy.remaining == EVERYTHING
    assert telegram.webhook


def test_only_an_assistants_stack_is_removed(project):
    assert "No stack named Other" in project.run("destroy", "--stack", "Other").output

    project.cloudformation.stacks.append(Stack("Other", {"Resources": {}}))
    assert "holds no assistant" in project.run("destroy", "--stack", "Other", "--yes").output
    assert not project.cloud.calls_to("DeleteStack")
