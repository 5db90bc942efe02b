"""Holds a trace against the stand-in's log."""

from collections import defaultdict

from harness import events

# ROCr's line through the clock readings is good to a few ticks of 40 ns.
TOLERANCE_NS = 500
UNFINISHED, NESTED, BAD_TIME, RELEASE = 1 << 0, 1 << 2, 1 << 5, 1 << 6
HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, PEER_TO_PEER = 2, 3, 4, 5


def address(gpu):
    return f"0000:{0x10 + gpu:02x}:00.0"


class Trace:
    """The rows of a trace by kind, such as `trace.kernel`."""

    def __init__(self, result):
        self.rows = defaultdict(list)
        for row in events(result.trace):
            self.rows[row["kind"]].append(row)
        self.status = self.rows["status"][0]
        self.calls = {row["id"]: row for row in self.call}

    def __getattr__(self, kind):
        return self.rows[kind]

    def kernels(self, symbol):
        return [row for row in self.kernel if row["symbol"] == symbol]

    def device_of(self, row, field="device"):
        return self.device[row[f"{field}_index"] - 1]

    def path(self, row, field):
        names, index = [], row[f"{field}_index"]
        while index:
            names.insert(0, self.scope[index - 1]["text"])
            index = self.scope[index - 1]["parent_index"]
        return "/".join(names)


def check_kernels(trace, dispatches):
    """Each finished kernel is one of the dispatches, on the same GPU, in shape and in time."""
    ours, truth = defaultdict(list), defaultdict(list)
    for row in trace.kernel:
        if not row["unfinished"]:
            shape = [row[f"{part}_{axis}"] for part in ("grid", "block") for axis in "xyz"]
            key = (trace.device_of(row)["identity"], row["symbol"], *shape)
            ours[(*key, row["shared_bytes"], row["scratch_bytes"])].append(row)
    for row in dispatches:
        key = (address(row["gpu"]), row["name"], *row["grid"], *row["workgroup"])
        truth[(*key, row["lds"], row["scratch"])].append(row)
    assert {key: len(rows) for key, rows in ours.items()} == {
        key: len(rows) for key, rows in truth.items()
    }
    for key, rows in ours.items():
        times = sorted((row["begin"], row["end"], row["launched"]) for row in rows)
        true_times = sorted((row["start"], row["end"]) for row in truth[key])
        for (begin, end, launched), (true_begin, true_end) in zip(times, true_times):
            assert abs(begin - true_begin) < TOLERANCE_NS and abs(end - true_end) < TOLERANCE_NS
            assert launched <= begin


def check_copies(trace, log):
    """Each copy spans its engine's commands, and the bytes add up."""
    commands = [row for row in log if row["kind"] == "copy"]
    timed_bytes = 0
    for row in trace.copy:
        begin, end = row["begin"] - TOLERANCE_NS, row["end"] + TOLERANCE_NS
        inside = sum(c["bytes"] for c in commands if begin <= c["start"] and c["end"] <= end)
        # ROCr makes some copies with kernels of its own, which have no name and move no data here.
        if (
            any(not k.get("name", "?") and begin <= k["start"] and k["end"] <= end for k in log)
            and not inside
        ):
            continue
        # Engines may share a copy between GPUs, whose times are those of the first.
        assert inside >= (1 if row["type"] == PEER_TO_PEER else row["bytes"])
        timed_bytes += row["bytes"]
    assert timed_bytes == sum(row["bytes"] for row in commands)
    assert not any(row["flags"] & (UNFINISHED | BAD_TIME) for row in trace.copy)


def checked(result):
    """The trace of a run that ended well, after all checks that hold for any such run."""
    trace = Trace(result)
    assert trace.status["complete"] and not trace.status["unfinished"], trace.status
    if result.log:
        check_kernels(trace, result.dispatches)
        check_copies(trace, result.log)
    return trace
