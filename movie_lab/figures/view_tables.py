"""The tables of the view corrector."""

from statistics import mean
from typing import Any

from movie_lab.figures.runs import load, read_figures, short
from movie_lab.summary import markdown_table

PEERS = ("none", "ORB", "SIFT")
STATES = ("home", "corrected", "approximate", "lost")
HEADERS = ("No correction", "ORB", "SIFT", "Corrector")


def _states(counts: dict[str, Any]) -> str:
    return ", ".join(f"{counts[state]} {state}" for state in STATES if counts.get(state))


def known_moves_table() -> str:
    def cell(figures: dict[str, Any]) -> str:
        error = "lost" if figures["p95_px"] is None else f"{figures['p95_px']:.2f}"
        return f"{error} ({figures['wrong']})"

    rows = [
        [case, *(cell(methods[method]) for method in (*PEERS, "corrector")), _states(methods["corrector"])]
        for case, methods in read_figures("view")["known_moves"].items()
    ]
    return markdown_table(["Error at p95, px (wrong frames)", *HEADERS, "The corrector's states"], rows)


def unknown_views_table() -> str:
    rows = [
        [case, *(_states(methods[method]) for method in (*PEERS[1:], "corrector"))]
        for case, methods in read_figures("view")["unknown_views"].items()
    ]
    return markdown_table(["Frames", *HEADERS[1:]], rows)


def real_moves_table() -> str:
    rows = []
    for name, methods in read_figures("view")["real_moves"].items():
        ours = methods["corrector"]
        strays = (str(methods[method].get("most_stray_px", "")) for method in ("SIFT", "corrector"))
        distances = (str(methods[method]["colour_distance"]) for method in ("none", "SIFT", "corrector"))
        rows.append(
            [name, _states(ours), str(ours.get("most_shift_px", "")), " / ".join(strays), " / ".join(distances)]
        )
    header = "Stray, px: SIFT / corrector", "Colour distance: none / SIFT / corrector"
    return markdown_table(["Footage", "The corrector's states", "Largest shift, px", *header], rows)


def lab_nodes_table() -> str:
    figures = read_figures("view_lab")

    def cells(episode: dict[str, Any]) -> list[str]:
        return [f"`{episode['state']}` ({episode['share_in_state']:.0%})", str(episode["colour_distance"])]

    rows = [
        [name, *cells(figures["live without a reference"][name]), *cells(episode)]
        for name, episode in figures["live"].items()
    ]
    return markdown_table(["", "`reference:=none`", "Colour distance", "With the reference", "Colour distance"], rows)


def turned_table() -> str:
    plain = load("turned")
    corrected = load("turned_corrected")
    rows = []
    for (task, shift, _), both_seeds in corrected.items():
        episodes = both_seeds.episodes.values()
        firsts = sum(run.episodes[0].success for run in both_seeds.runs)
        frames = {state: sum((one.view_states or {}).get(state, 0) for one in episodes) for state in STATES}
        commonest = max(frames, key=lambda state: frames[state])
        rows.append(
            [
                short(shift),
                *(f"{plain[task, shift, method].score:.0f}" for method in ("none", "live")),
                f"{both_seeds.score:.0f}",
                f"{firsts} of {len(both_seeds.runs)}",
                f"`{commonest}`, {frames[commonest] / sum(frames.values()):.0%}",
            ]
        )
    header = ["Success, %", "`none`", "`live`", "`none` with the corrector", "Its first episodes", "Its usual state"]
    return markdown_table(header, rows)


def shifts_corrected_table() -> str:
    plain = load("shifts")
    rows = [
        [short(key[1]), f"{plain[key].score:.0f}", f"{group.score:.0f}"]
        for key, group in load("shifts_corrected").items()
    ]
    return markdown_table(["Success of `live`, %", "Alone", "With the corrector"], rows)


def corrector_frames_table() -> str:
    def cell(figures: dict[str, Any]) -> str:
        return f"{figures['mean_ms']:.1f} ({figures['error_p95_px']})"

    rows = [
        [case, f"{one['warpPerspective']['mean_ms']:.1f}", *(cell(one[name]) for name in (*PEERS[1:], "corrector"))]
        for case, one in read_figures("view_speed")["corrector"]["640x480"].items()
        if case != "scene"
    ]
    return markdown_table(["Mean ms a frame (error at p95, px)", "A bare warp", *HEADERS[1:]], rows)


def corrector_node_table() -> str:
    figures = read_figures("view_speed")["corrector"]
    node = figures["node"]
    delays_s = figures["node"]["corrected_after_s"]
    found_s = [delay_s for delay_s in delays_s if delay_s is not None]
    rows = [
        ["1080p frames at 30 Hz that came back", f"{node['returned']} of {node['sent']}"],
        ["From sending to hearing back, p50 and p99", f"{node['p50_ms']:.0f} and {node['p99_ms']:.0f} ms"],
        ["Knocks corrected", f"{len(found_s)} of {len(delays_s)}"],
        ["From a knock to a corrected frame, mean and longest", f"{mean(found_s):.2f} and {max(found_s):.2f} s"],
        ["The node's peak memory", f"{node['memory_mb']} MB"],
    ]
    rows += [
        [f"A reference from {length} of 1080p H.264", f"{one['seconds']:.0f} s, {one['memory_mb']} MB"]
        for length, one in figures["reference"].items()
    ]
    return markdown_table(["", "Measured"], rows)
