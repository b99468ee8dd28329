"""The bot's own words follow the profile, and before that Telegram."""

import re

from tests.support.sprout import ADA, DAY

NOT_WORDS = re.compile(r"/\w+( confirm| cancel| delete)?|Asia/Seoul|\b[0-9a-f]{7,8}\b")


def english_in(texts):
    return re.findall("[A-Za-z]{3,}", NOT_WORDS.sub("", " ".join(texts)))


def test_a_korean_profile_leaves_no_english(sprout, telegram, cloud):
    sprout.use(ADA, "update_profile", language="한국어", time_zone="Asia/Seoul")
    monthly = {"times": ["08:00"], "weekdays": ["sat"], "nth": 1, "count": 2}
    sprout.use(ADA, "set_reminder", text="물 주기", repeat=monthly)
    sprout.use(ADA, "set_reminder", text="문 닫기", in_minutes=5)
    cloud.faults.fail("ConverseStream", "AccessDeniedException", times=None)
    sprout.advance(DAY)
    for text in ("/start", "/usage", "/memory 한국어", "/reminders", "/new", "/nope", "/forget"):
        assert sprout.say(ADA, text)

    sent = telegram.sent(ADA)[3:]
    labels = [label for message in sent for label in message.buttons]
    menu = [command["description"] for command in telegram.menus[ADA]]
    assert "알림: 문 닫기" in telegram.texts(ADA)
    assert english_in([*(message.text for message in sent), *labels, *menu]) == []

    assert english_in(sprout.say(ADA, "/forget confirm")) == []
    assert sprout.say(ADA, "/new") == ["New conversation started."]
    assert ADA not in telegram.menus


def test_telegrams_language_counts_until_the_profile_has_one(sprout, telegram):
    assert english_in(sprout.say(ADA, "/start", language="ko")) == []
    assert english_in(command["description"] for command in telegram.menus["ko"]) == []
    sprout.use(ADA, "update_profile", language="English")
    assert sprout.say(ADA, "/new", language="ko") == ["New conversation started."]


def test_a_new_chat_has_the_stacks_time_zone_until_its_user_names_one(sprout):
    daily = {"text": "Tea", "repeat": {"times": ["08:00"]}}
    assert "(Asia/Seoul)" in sprout.use(ADA, "set_reminder", **daily)
    assert "(Europe/Paris)" in sprout.use(ADA, "update_profile", time_zone="Europe/Paris")
