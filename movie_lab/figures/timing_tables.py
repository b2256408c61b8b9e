"""The tables that come from the real nodes, and from `bench speed`."""

from movie_lab.figures.runs import read_figures, solved_counts
from movie_lab.summary import markdown_table

REHEARSALS = {
    "arm": "reach, Humble's Servo",
    "relayed_arm": "reach, Humble's Servo on the 10 Hz relay",
    "jazzy_arm": "reach, Jazzy's Servo",
    "sdk_arm": "reach, the SDK",
    "slow_arm": "reach, capped at 0.1 m/s",
    "held_arm": "reach, with `hold`",
    "ur5e": "reach, a UR5e",
    "fr3": "reach, a Franka FR3",
    "pick_place": "pick and place, from pictures alone",
    "pick_place_in_3d": "pick and place, with depth and joints",
    "hand": "door, Humble's controller",
    "jazzy_hand": "door, Jazzy's controller",
}


def _times(row: dict[str, float], digits: int) -> list[str]:
    return [f"{row[key]:.{digits}f}" for key in ("p50_ms", "p99_ms")]


def speedup_table() -> str:
    speedups = read_figures("speed")["speedup"]
    rows = [[f"`{key}`", f"{found:.2f}" if found else "not measured"] for key, found in speedups.items()]
    return markdown_table(["`speedup`", "Times the baseline"], rows)


def paper_size_table() -> str:
    figures = read_figures("speed")
    rows = [
        [f"Plan: {name}", *_times(row, 0), f"{row['share_of_peak']:.0%}"]
        for name, row in figures["planning"]["cpu"].items()
    ]
    rows += [[f"Update: {name}", *_times(row, 0), ""] for name, row in figures["learning"]["cpu"].items()]
    peak = f"Share of the {figures['machine']['cpu']['peak_gflops']} GFLOP/s peak"
    return markdown_table(["One core", "p50, ms", "p99, ms", peak], rows)


def steps_table() -> str:
    steps = read_figures("speed")["steps"]
    rows = [
        [name, *(" / ".join(_times(one[name], 1)) for one in steps.values())] for name in next(iter(steps.values()))
    ]
    return markdown_table(["p50 / p99, ms", *(f"`{task}`" for task in steps)], rows)


def nodes_table() -> str:
    rows = [
        [
            name,
            *_times(run, 1),
            f"{run['missed_periods']} of {run['frames']}",
            *(str(run[key]) for key in ("swaps", "ready_s", "policy_memory_mb")),
            f"{run['stolen_share']:.0%}",
        ]
        for name, run in read_figures("speed")["nodes"].items()
    ]
    header = ["Frame to action", "p50, ms", "p99, ms", "Periods missed", "Swaps", "Ready after, s", "Policy node, MB"]
    return markdown_table([*header, "CPU taken by the host"], rows)


def rehearsal_table() -> str:
    rows = []
    for name, label in REHEARSALS.items():
        run = read_figures(f"rehearsal/{name}")
        counts = solved_counts(run)
        rows.append([label, *counts, str(len(run["unforced_faults"])), str(run["adaptation"]["transitions"])])
    header = [
        "Jobs solved",
        "Training view",
        "After the knock",
        "Jobs cut short by a fault",
        "Transitions learned from",
    ]
    return markdown_table(header, rows)


def stops_table() -> str:
    arm, hand = (read_figures(f"rehearsal/{name}")["stops"] for name in ("arm", "hand"))
    rows = [[fault.replace("_", " "), *(str(one[fault]["time_ms"]) for one in (arm, hand))] for fault in arm]
    return markdown_table(["Until the stop command, ms", "Arm", "Hand"], rows)


def backlog_table() -> str:
    rows = [
        [f"`{encoding}`", *(f"{one:.0f}" for one in row.values())] for encoding, row in read_figures("backlog").items()
    ]
    return markdown_table(["1080p at 30 Hz", "Frames out, Hz", "Their age in the first 5 s, ms", "In the last"], rows)


def faults_table() -> str:
    rows = [
        [
            name.replace("_", " "),
            "; ".join(found["unsafe"] + found["lost"]) or "none",
            found["health"],
            "" if found["stop_ms"] is None else str(found["stop_ms"]),
            *("" if found[key] is None else f"{found[key]:.1f}" for key in ("told_s", "back_s")),
            found["robot"],
        ]
        for name, found in read_figures("faults")["faults"].items()
    ]
    header = ["Fault", "Unsafe or lost", "`/health`", "Stopped, ms", "Told, s", "Back, s", "The robot is then"]
    return markdown_table(header, rows)


def soak_table() -> str:
    nodes = {"policy": "Policy, MB", "adaptation": "Adaptation", "status": "Status", "camera": "Simulator"}
    rows = [
        [
            f"{window['minute']:.0f}",
            str(window["swaps"]),
            *(f"{window[key]:.1f}" for key in ("step_p50_ms", "step_p99_ms")),
            *(f"{window['memory_mb'][node]:.0f}" for node in nodes),
        ]
        for window in read_figures("soak")["windows"]
    ]
    return markdown_table(["Minute", "Swaps", "p50, ms", "p99, ms", *nodes.values()], rows)
