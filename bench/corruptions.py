"""Ways to make a recorded history impossible.

A corruption looks at one operation. If it can prove from the recording's own times that other replies would be
impossible there, it gives those replies. Each docstring has that proof, and what it asks of the shape.
"""
from collections.abc import Callable, Iterator
from functools import cached_property

from recording import Op, Reply

Changes = dict[int, Reply]  # New replies, by the index of the operation.
NEARBY = 2000  # How many operations away a corruption looks for a partner.


class Recording:
    def __init__(self, ops: list[Op]) -> None:
        self.ops = ops

    def before(self, at: int) -> Iterator[Op]:
        """The operations that returned before this one was called, the latest first."""
        earlier = (self.ops[index] for index in range(at - 1, max(at - NEARBY, -1), -1))
        return (op for op in earlier if op.end < self.ops[at].call)

    def later(self, at: int) -> range:
        return range(at + 1, min(at + NEARBY, len(self.ops)))

    @cached_property
    def additions(self) -> dict[str, int]:
        adding = ("LPUSH", "RPUSH", "SADD", "ZADD")
        return {op.command[-1]: at for at, op in enumerate(self.ops) if op.command[0] in adding}

    def addition_of(self, pop: Op) -> Op:
        """The operation that added what this one took, in a shape that adds no element twice."""
        return self.ops[self.additions[taken_by(pop)]]


def taken_by(pop: Op) -> str:
    return str(pop.reply if isinstance(pop.reply, str) else pop.reply[0 if pop.command[0] == "ZPOPMIN" else -1])


def same_request(a: Op, b: Op) -> bool:
    """Whether two commands ask about the same key or field, whatever they write there."""
    words = {"APPEND": 2, "BITFIELD": 5}.get(a.command[0], 3)
    return a.command[:words] == b.command[:words]


Spoil = Callable[[Recording, int], Changes | None]


def plant(ops: list[Op], victim: str, spoil: Spoil) -> Changes:
    """Spoils the first `victim` command past 60% of the history that allows it."""
    recording = Recording(ops)
    for at in range(len(ops) * 6 // 10, len(ops)):
        has_run = ops[at].reply != {"status": "QUEUED"}
        if ops[at].command[0] == victim and has_run and (changes := spoil(recording, at)):
            return changes
    raise LookupError(f"no {victim} can be spoiled: ask for more operations")


def phantom(recording: Recording, at: int) -> Changes | None:
    """A value that nobody wrote."""
    reply = recording.ops[at].reply
    if isinstance(reply, str):
        return {at: "-1"}
    return {at: [*reply[:-1], "-1"]} if isinstance(reply, list) and reply else None


def overcount(recording: Recording, at: int) -> Changes | None:
    """A count larger than the whole history could reach. Of a transaction, it is the third reply."""
    reply = recording.ops[at].reply
    if isinstance(reply, list):
        return {at: [*reply[:2], reply[2] + 10**9, *reply[3:]]}
    return {at: reply + 10**9} if isinstance(reply, int) else None


def repeat(recording: Recording, at: int) -> Changes | None:
    """What the same command has given before. An element that is added once is taken once, and a counter that only
    grows has each value once."""
    op = recording.ops[at]
    twins = (old for old in recording.before(at) if same_request(old, op) and old.reply)
    twin = next(twins, None) if op.reply else None
    return {at: twin.reply} if twin else None


def both_remove(recording: Recording, at: int) -> Changes | None:
    """A second client is told that it removed a member, which was added once."""
    op = recording.ops[at]
    earlier = recording.ops[max(at - NEARBY, 0):at]
    won = op.reply == 0 and any(old.command == op.command and old.reply == 1 for old in earlier)
    return {at: 1} if won else None


def never(recording: Recording, at: int) -> Changes | None:
    """A pop finds nothing, though its element was added before its call and nobody else takes it."""
    op = recording.ops[at]
    if not op.reply or recording.addition_of(op).end >= op.call:
        return None
    return {at: [] if op.command[0] == "ZPOPMIN" else None}


def skipped(recording: Recording, at: int) -> Changes | None:
    """A queue never delivers an element, but delivers one that was pushed after it. Its push counts as planted too."""
    op = recording.ops[at]
    if not op.reply:
        return None
    push = recording.addition_of(op)
    pops = (recording.ops[index] for index in recording.later(at))
    pushes = (recording.addition_of(pop) for pop in pops if pop.command == op.command and pop.reply)
    if any(other.command[1] == push.command[1] and oldest(push, other) for other in pushes):
        return {at: None, recording.additions[taken_by(op)]: push.reply}
    return None


def off_by_one(recording: Recording, at: int) -> Changes | None:
    """An increment by one gives what the next increment gives too. Either may be blamed, so both count as planted."""
    op = recording.ops[at]
    for index in recording.later(at):
        if recording.ops[index].command == op.command and recording.ops[index].reply == op.reply + 1:
            return {at: op.reply + 1, index: op.reply + 1}
    return None


def undercount(growth: Callable[[Op], int]) -> Spoil:
    """A size one below the least possible, which counts all that was surely added and all that may be removed.
    `growth` tells by how much an operation changed the size."""
    def spoil(recording: Recording, at: int) -> Changes | None:
        op = recording.ops[at]
        changes = ((other, growth(other)) for other in recording.ops if other.command[1:2] == op.command[1:2])
        least = sum(by for other, by in changes if (other.end < op.call if by > 0 else other.call <= op.end))
        return {at: least - 1} if least > 0 else None
    return spoil


def stale(outdates: Callable[[Op, Op], bool]) -> Spoil:
    """The reply of an earlier read, though a write came wholly between the two.
    `outdates(write, read)` tells that the read's reply can never be true again after that write to its key."""
    def spoil(recording: Recording, at: int) -> Changes | None:
        op = recording.ops[at]
        on_key = [other for other in recording.before(at) if other.command[1:2] == op.command[1:2]]
        for place, old in enumerate(on_key):
            if same_request(old, op) and old.reply and any(
                    old.end < write.call and outdates(write, old) for write in on_key[:place]):
                return {at: old.reply}
        return None
    return spoil


def missing(recording: Recording, at: int) -> Changes | None:
    """A member is not there, though the client's last command added it and no other client removes it."""
    op = recording.ops[at]
    last = next((old for old in recording.before(at) if old.client == op.client), None)
    if not last or last.command[0] not in ("SADD", "HSET", "ZADD", "SETBIT") or not op.reply:
        return None
    same_member = last.command[1] == op.command[1] and op.command[2] in last.command[2:]
    return {at: 0 if isinstance(op.reply, int) else None} if same_member else None


def swap(goes_first: Callable[[Op, Op], bool]) -> Spoil:
    """Two pops, one wholly after the other, exchange their elements, which were both there before either.
    `goes_first(a, b)` tells from two additions that the element of `a` must be taken first."""
    def spoil(recording: Recording, at: int) -> Changes | None:
        first = recording.ops[at]
        if not first.reply or (a := recording.addition_of(first)).end >= first.call:
            return None
        for index in recording.later(at):
            second = recording.ops[index]
            if second.command[:2] == first.command[:2] and second.reply and first.end < second.call:
                b = recording.addition_of(second)
                if b.command[1] == a.command[1] and b.end < first.call and goes_first(a, b):
                    return {at: second.reply, index: first.reply}
        return None
    return spoil


def oldest(a: Op, b: Op) -> bool:
    return a.end < b.call


def newest(a: Op, b: Op) -> bool:
    return b.end < a.call


def lowest_score(a: Op, b: Op) -> bool:
    return int(a.command[2]) < int(b.command[2])


def any_write(name: str) -> Callable[[Op, Op], bool]:
    """For `stale`, where each such write leaves what the key never held before."""
    return lambda write, _read: write.command[0] == name


def write_to_member(name: str) -> Callable[[Op, Op], bool]:
    """For `stale`, where such a write removes a member for good, or raises its score for good."""
    return lambda write, read: write.command[0] == name and write.command[-1] in read.reply


def write_to_place(name: str) -> Callable[[Op, Op], bool]:
    """For `stale`, where such a write leaves a new value in the field or at the offset that it names."""
    return lambda write, read: write.command[:3] == [name, *read.command[1:3]]


def increments(spoil: Spoil) -> Spoil:
    """Keeps a corruption to those BITFIELD commands that increment."""
    return lambda recording, at: spoil(recording, at) if "INCRBY" in recording.ops[at].command else None


def elements_added(op: Op) -> int:
    """For `undercount`, where each command adds or removes one element at most, and bits are only set."""
    name = op.command[0]
    if name in ("LPUSH", "RPUSH", "SADD", "ZADD", "HSET"):
        return int(bool(op.reply))
    if name in ("LPOP", "RPOP", "SPOP", "ZPOPMIN", "SREM", "ZREM", "HDEL"):
        return -int(bool(op.reply))
    return int(name == "SETBIT" and op.reply == 0)


def bytes_appended(op: Op) -> int:
    return len(op.command[2]) if op.command[0] == "APPEND" else 0
