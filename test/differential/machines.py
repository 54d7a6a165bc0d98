"""Machines so small that the planner treats a small kernel as it does a large one. See `hybrid.machine`."""

# For each of a target's numbers: how often it is changed, and to what.
CPU = {
    "l1_bytes": (0.7, (16, 32, 64, 128, 256)),
    "l2_bytes": (0.7, (256, 512, 2048, 8192)),
    "l3_bytes": (0.6, (128, 2048, 16384)),
    "line_bytes": (0.6, (4, 8)),
    "streams": (0.4, (2, 3)),
    "cores": (0.7, (2, 3, 4, 7)),
    "work_for_a_thread": (0.8, (1, 4, 50)),
    "least_reuse": (0.6, (1, 2)),
    "triangle_rows": (0.8, (2, 3, 5)),
    "terms_in_a_row": (0.5, (1, 2, 4)),
}
GPU = {
    "multiprocessors": (0.5, (1, 2, 7)),
    "multiprocessor_threads": (0.5, (2, 64)),
    "launch_work": (0.5, (1, 50)),
    "nest_work": (0.9, (1, 50)),
    "spread_trips": (0.6, (1, 2)),
    "chunk_trips": (0.5, (2, 4, 16, 256)),
    "atomic_trips": (0.6, (1,)),
    "copy_updates": (0.5, (1,)),
    "shortest_side": (0.7, (1, 2)),
    "tile_side": (0.6, (2, 4, 8)),
    "tile_depth": (0.5, (4, 8)),
    "grid_blocks": (0.5, (1, 3)),
    "block_threads": (0.5, (64,)),
    "short_row": (0.5, (2, 8)),
    "flight_bytes": (0.5, (8, 16)),
    "own_bytes": (0.3, (8, 64)),
    "team_bytes": (0.3, (32, 256)),
    "most_optimized": (0.07, (1,)),
    "scratch_bytes": (0.5, (64, 512, 4096)),
}
GRADIENTS = {
    "negligible_tape_bytes": (0.6, (1, 256)),
    "longest_tape_bytes": (0.7, (1,)),
    "checkpoint_excess": (0.7, (3, 20)),
    "kept_bytes": (0.5, (1, 32, 256)),
    "shortest_kept_strip": (0.9, (1, 2, 3)),
}
# These make sense only together.
POLLS = "poll_fuel=200,poll_unpolled=60,poll_heavy=50,poll_long_chunk=60,poll_chunk=40"


def small_machine(chooser, on_gpu, for_gradients):
    """In one in ten, some passes also run out of their budget, at any point."""
    numbers = (GPU if on_gpu else CPU) | (GRADIENTS if for_gradients else {})
    settings = [
        f"{name}={chooser.choice(values)}" for name, (share, values) in numbers.items() if chooser.random() < share
    ]
    if not on_gpu and chooser.random() < 0.5:
        settings.append(POLLS)
    if chooser.random() < 0.1:
        settings.append(f"work_limit={int(2 ** chooser.uniform(9, 19))}")
    return ",".join(settings) or None
