"""Applications that go through their keys with KEYS, SCAN, RANDOMKEY and DBSIZE, and ways to spoil those replies."""
from applications import UNLOCK, Actor
from corruptions import Changes, Recording, Spoil
from recording import Op, Program

CENSUS = "return {redis.call('DBSIZE'), #redis.call('KEYS', ARGV[1])}"


def whole_scan(pattern: str, count: int) -> Program:
    cursor = None
    while cursor != "0":
        ((cursor, _keys),) = yield [["SCAN", cursor or "0", "MATCH", pattern, "COUNT", str(count)]]


def any_survey(me: Actor, pattern: str) -> Program:
    roll = me.rng.randrange(5)
    if roll == 0:
        yield [["MULTI"], ["INCR", "surveys"], ["DBSIZE"], ["KEYS", pattern], ["EXEC"]]
    elif roll == 1:
        yield [["SCAN", str(me.rng.randrange(1000))]]
    else:
        yield [me.rng.choice([["DBSIZE"], ["RANDOMKEY"], ["KEYS", pattern]])]


def sessions(me: Actor) -> Program:
    """Keys of several types that are deleted, emptied, unlocked by a script or left to expire."""
    while True:
        roll, user = me.rng.random(), me.key("user", me.ops // 20)
        if roll < 0.01:
            yield from any_survey(me, f"*:{me.rng.randrange(100)}7")
        elif roll < 0.3:
            yield [[me.rng.choice(["SADD", "SREM"]), f"devices:{user}", str(me.rng.randrange(2))]]
        elif roll < 0.45:
            yield [["MULTI"], ["HINCRBY", user, "visits", "1"], ["PEXPIRE", user, me.rng.choice(["5", "900"])],
                   ["EXEC"]]
        elif roll < 0.6:
            token = me.fresh()
            yield [["SET", f"lock:{user}", token, "NX", "PX", "200"]]
            yield [["EVAL", UNLOCK, "1", f"lock:{user}", token]]
        elif roll < 0.8:
            yield [["DEL", user, f"cart:{user}"]]
        else:
            yield [["RPUSH", f"cart:{user}", me.fresh()] if roll < 0.9 else ["LPOP", f"cart:{user}"]]


def tenants(me: Actor) -> Program:
    """Caches in eight databases, each flushed now and then."""
    yield [["SELECT", str(me.number % 8)]]
    while True:
        roll, key = me.rng.random(), me.key("page", 5000)
        if roll < 0.001:
            yield [["FLUSHDB"]]
        elif roll < 0.01:
            yield from any_survey(me, "page:1?")
        elif roll < 0.6:
            life = me.rng.choice(["", "2", "30"])
            yield [["SET", key, me.fresh(), *(["PX", life] if life else [])]]
        else:
            yield [["GET" if roll < 0.9 else "DEL", key]]


def inventory(me: Actor, scripted: bool = False) -> Program:
    """Each name is written once. An item stays for good, and a draft is deleted."""
    for serial in me.serial:
        name = f"{me.number}-{serial}"
        yield [["SET", f"item:{name}", "1"]]
        roll, pattern = me.rng.random(), f"{me.rng.choice(['item', 'draft'])}:{me.number}-{serial // 10}?"
        if roll < 0.2:
            yield [["SET", f"draft:{name}", "1"]]
            yield [["DEL", f"draft:{name}"]]
        elif roll < 0.21:
            yield [["EVAL", CENSUS, "0", pattern] if scripted else ["KEYS", pattern]]
        elif roll < 0.25:
            yield [["DBSIZE"]]
        elif serial % (me.ops // 50) == 0 and me.number == 0:
            yield from whole_scan("item:0-*", 1000)


def is_item_write(op: Op) -> bool:
    return op.command[0] == "SET" and op.command[1].startswith("item:")


def items_before(recording: Recording, at: int) -> set[str]:
    return {op.command[1] for op in recording.ops[:at] if is_item_write(op) and op.end < recording.ops[at].call}


def count_of_keys(offset: int) -> Spoil:
    """For `inventory`: one less than the items that are known to be written, or one more than can exist."""
    def spoil(recording: Recording, at: int) -> Changes | None:
        survey = recording.ops[at]
        written = sum(op.command[0] == "SET" and op.call <= survey.end for op in recording.ops)
        deleted = sum(op.command[0] == "DEL" and op.end < survey.call for op in recording.ops)
        count = len(items_before(recording, at)) - 1 if offset < 0 else written - deleted + 1
        return {at: [count, *survey.reply[1:]] if isinstance(survey.reply, list) else count}
    return spoil


def lost_item(recording: Recording, at: int) -> Changes | None:
    """For `inventory`: KEYS without an item that its own client has written."""
    survey = recording.ops[at]
    return {at: survey.reply[1:]} if survey.command[1].startswith("item:") and survey.reply else None


def deleted_draft(recording: Recording, at: int) -> Changes | None:
    """For `inventory`: KEYS with a draft that has been deleted."""
    start = recording.ops[at].command[1][:-1]
    drafts = (op.command[1] for op in recording.before(at) if op.command[0] == "DEL")
    draft = next((name for name in drafts if name[:-1] == start), None)
    return {at: [draft]} if draft else None


def unscanned_item(recording: Recording, at: int) -> Changes | None:
    """For `inventory`: the last page of a scan without an item that no other page has. Its own client wrote it."""
    cursor, names = recording.ops[at].reply
    shown = set()
    for page in (op for op in reversed(recording.ops[:at]) if op.command[0] == "SCAN" and cursor == "0"):
        shown.update(page.reply[1])
        if page.command[1] == "0":
            break
    return {at: [cursor, [name for name in names if name != names[0]]]} if shown and set(names[:1]) - shown else None
