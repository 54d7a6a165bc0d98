#include "pipeline/passes.h"

const HyPass *const hy_neutral_passes[] = {
    &hy_order_prints,
    &hy_convert_to_affine,
    &hy_expose_offsets,
    &hy_prove_checks, /* A checked index hides its value from every analysis. */
    /* These see the loops as the user wrote them, since the warnings and the rounding depend on that. */
    &hy_merge_branches,
    &hy_expose_updates,     /* It traces updates through the results that merging has given branches. */
    &hy_drop_fills,         /* A fill would look like a use of the whole temporary, */
    &hy_shrink_temporaries, /* and a temporary that iterations share like a dependence. */
    &hy_grant_liberties,    /* It reads the hints, */
    &hy_check_hints,        /* which this removes. */
    &hy_widen_half_sums,
    /* These find more reductions: after the hints, which speak of the source, and before a given step needs them. */
    &hy_part_extrema,
    &hy_expose_last_writes,
    &hy_apply_early_steps, /* The answer is now settled, and the loops still have their names. */
    /* These bring every way of writing a computation to one form. */
    &hy_guess_sizes, /* Those after it weigh costs. */
    &hy_keep_best_value,
    &hy_level_temporaries,
    &hy_reindex,
    &hy_gather_updates, /* It needs windows that start at 0, and leaves guards, */
    &hy_split_ranges,   /* of which this turns the large ones into bounds. */
    &hy_unroll,         /* After those, which need the short loops as loops. */
    &hy_inline_producers,
    &hy_distribute_loops,
    &hy_interchange,        /* Distribution has made the nests perfect. */
    &hy_fuse,               /* Neighbours now have their loops in the same order. */
    &hy_shrink_temporaries, /* Fusion brings a temporary's uses together. */
    &hy_drop_copies,        /* Only those that fusion has left. */
    NULL,
};

const HyPass *const hy_cpu_scheduling_passes[] = {
    &hy_apply_schedule, /* What a given schedule says comes first, and the planner's stages complete it. */
    &hy_settle_maxima,  /* It leaves the loops that every later stage expects of a softmax. */
    &hy_cpu_limit_loops,
    /* These stages give each piece of work a nest that can be tiled. */
    &hy_cpu_join_rows,     /* It needs the tensors' own axes, which the next may add to. */
    &hy_cpu_free_products, /* Its pieces are the later stages' products and triangles. */
    &hy_cpu_fuse_streams,
    &hy_cpu_turn_sums,         /* The nests that it leaves may be triangles. */
    &hy_cpu_expose_tiles,      /* It makes new perfect nests, */
    &hy_interchange,           /* which need their order, */
    &hy_promote,               /* and only then is it known which elements stay still. */
    &hy_cpu_split_triangles,   /* It tells rows from the sum by that order. */
    &hy_interchange,           /* The rectangles' rows are free to move, as the triangle's were not. */
    &hy_cpu_batch_recurrences, /* It distributes again, */
    &hy_cpu_tile_time,         /* No later stage moves loops across a nest. */
    &hy_cpu_form_wavefronts,
    &hy_promote,          /* so there are new accumulators. */
    &hy_cpu_carry_values, /* The cost model must see a recurrence's scalars, not its loads. */
    &hy_split_scans,      /* By now `y[i - 1]` is a scalar too. */
    &hy_cpu_use_dots,     /* It needs accumulators that stay in place. */
    /* These choose how each nest runs. */
    &hy_cpu_skim, /* Its lanes rule out others around them. */
    &hy_cpu_tile,
    &hy_cpu_pack,
    &hy_cpu_prefetch,      /* Copies read from memory too. */
    &hy_cpu_split_borders, /* After packing, so that the borders share the interior's copies. */
    &hy_cpu_count_trips,   /* Before threads, which hide the tile loops' bounds. */
    &hy_cpu_threads,       /* Last, since it weighs the loops as they will run. */
    &hy_close_schedule,
    /* These write out what the steps have marked, and have nothing to choose. */
    &hy_promote,          /* Blocks and tasks keep their accumulators in memory. */
    &hy_cpu_shorten_sums, /* While a sum is still one scalar. */
    &hy_cpu_share_terms,
    &hy_cpu_split_reductions, /* From here on every marked loop is independent. */
    &hy_cpu_narrow_indices,   /* After that has added the times at which a best value was found. */
    &hy_cpu_vectorize,
    &hy_cpu_jam,          /* Its copies are of whole vectors. */
    &hy_cpu_hoist_guards, /* Only now is it known which guards every lane and copy shares. */
    &hy_close_budget,     /* A given schedule takes less work than planning it, and must leave the same IR. */
    NULL,
};
