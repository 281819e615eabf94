"""What the clients of streams send, and the corruptions that suit them."""
from applications import Actor
from corruptions import Changes, Recording
from recording import Op, Program


def consumer_group(me: Actor, producers: int, blocking: bool, capped: bool = False) -> Program:
    """Workers share a group, and acknowledge what they read."""
    yield [["XGROUP", "CREATE", "events", "workers", "0", "MKSTREAM"]]
    cap = ["MAXLEN", "~", "5000"] if capped else []
    wait = ["BLOCK", "100"] if blocking else []
    while True:
        if me.number < producers:
            yield [["XADD", "events", *cap, "*", "job", me.fresh()]]
            continue
        count = str(me.rng.choice([1, 1, 3]))
        (read,) = yield [["XREADGROUP", "GROUP", "workers", f"w{me.number}", "COUNT", count, *wait,
                          "STREAMS", "events", ">"]]
        if read:
            yield [["XACK", "events", "workers", *(entry_id for entry_id, _ in read[0][1])]]
        if me.rng.random() < 0.01:
            yield [["XPENDING", "events", "workers"]]


def claiming_group(me: Actor) -> Program:
    """Workers drop a job now and then, and one client claims those that have been idle."""
    yield [["XGROUP", "CREATE", "events", "workers", "0", "MKSTREAM"]]
    while True:
        if me.number < 3:
            yield [["XADD", "events", "*", "job", me.fresh()]]
            continue
        if me.number == 3 and me.rng.random() < 0.05:
            ((_cursor, entries, _gone),) = yield [["XAUTOCLAIM", "events", "workers", "w3", "50", "0", "COUNT", "5"]]
        else:
            (read,) = yield [["XREADGROUP", "GROUP", "workers", f"w{me.number}", "COUNT", "2", "BLOCK", "100",
                              "STREAMS", "events", ">"]]
            entries = read[0][1] if read and me.rng.random() > 0.01 else []
        if entries:
            yield [["XACK", "events", "workers", *(entry_id for entry_id, _ in entries)]]


def event_log(me: Actor) -> Program:
    """Writers cap a log, and each reader follows it by itself."""
    last = "0-0"
    while True:
        if me.number < 4:
            yield [["XADD", "events", "MAXLEN", "~", "1000", "*", "event", me.fresh()]]
        elif me.rng.random() < 0.1:
            yield [me.rng.choice([["XLEN", "events"], ["XREVRANGE", "events", "+", "-", "COUNT", "3"]])]
        else:
            (read,) = yield [["XREAD", "COUNT", "10", "BLOCK", "100", "STREAMS", "events", last]]
            last = read[0][1][-1][0] if read else last


def entries_of(read: Op) -> list[object]:
    return list(read.reply[0][1]) if read.command[0] == "XREADGROUP" and read.reply else []


def entry_twice(recording: Recording, at: int) -> Changes | None:
    """A group's reader gets an entry that an earlier read has delivered."""
    op = recording.ops[at]
    twin = next((old for old in recording.before(at) if len(entries_of(old)) == 1), None)
    if twin is None or len(entries_of(op)) != 1:
        return None
    return {at: twin.reply}


def entry_skipped(recording: Recording, at: int) -> Changes | None:
    """A group's reader finds nothing, and its XACK then acknowledges an entry that nobody was given."""
    op = recording.ops[at]
    if not entries_of(op):
        return None
    ack = next((index for index in recording.later(at) if recording.ops[index].client == op.client), None)
    if ack is None or recording.ops[ack].command[0] != "XACK":
        return None
    return {at: None, ack: recording.ops[ack].reply}
