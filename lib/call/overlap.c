/* Both questions become: is there a sum of step * index, each index in [0, last], that falls in a short window? */
#include "call/overlap.h"

enum { SEARCH_BUDGET = 1 << 25, MAX_TERMS = 2 * HYBRID_MAX_RANK };

typedef __int128 Wide;

typedef struct Term {
  Wide step, last;
  Wide reach;   /* The largest sum of this term and those after it. */
  Wide divisor; /* It divides every such sum. */
} Term;

typedef struct Search {
  Term terms[MAX_TERMS + 1]; /* By falling step, then a zero. */
  int count;
  int64_t budget;
} Search;

void hy_footprint_of(const DLTensor *tensor, int stride_bytes, HyFootprint *footprint) {
  footprint->element_bytes = tensor->dtype.bits / 8;
  footprint->start = (uintptr_t)tensor->data + tensor->byte_offset;
  footprint->axis_count = 0;
  uint64_t span = (uint64_t)footprint->element_bytes;
  uint64_t dense = span;
  for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
    uint64_t size = (uint64_t)tensor->shape[axis];
    uint64_t step = tensor->strides ? (uint64_t)tensor->strides[axis] * (uint64_t)stride_bytes : dense;
    dense *= size;
    if (size == 0) {
      footprint->axis_count = 0;
      span = 0;
      break;
    }
    if (size == 1)
      continue;
    if ((int64_t)step < 0) {
      step = -step;
      footprint->start -= step * (size - 1);
    }
    span += step * (size - 1);
    footprint->steps[footprint->axis_count] = step;
    footprint->last_indices[footprint->axis_count++] = size - 1;
  }
  footprint->end = footprint->start + span;
}

static Wide greatest_common_divisor(Wide a, Wide b) {
  return b == 0 ? a : greatest_common_divisor(b, a % b);
}

/* The x in [0, modulus) with a * x = 1, for coprime arguments. */
static Wide modular_inverse(Wide a, Wide modulus) {
  Wide remainder = modulus, next_remainder = a % modulus;
  Wide factor = 0, next_factor = 1;
  while (next_remainder != 0) {
    Wide quotient = remainder / next_remainder;
    Wide following_remainder = remainder - quotient * next_remainder;
    Wide following_factor = factor - quotient * next_factor;
    remainder = next_remainder;
    factor = next_factor;
    next_remainder = following_remainder;
    next_factor = following_factor;
  }
  return (factor % modulus + modulus) % modulus;
}

static void add_term(Search *search, Wide step, Wide last) {
  if (step == 0 || last == 0)
    return;
  int place = 0;
  while (place < search->count && search->terms[place].step > step)
    place++;
  if (search->terms[place].step == step) {
    search->terms[place].last += last;
    return;
  }
  for (int later = search->count++; later > place; later--)
    search->terms[later] = search->terms[later - 1];
  search->terms[place] = (Term){.step = step, .last = last};
}

/* Whether the terms from `term` on can sum to `target`. It tries only the indices that leave a remainder within the
 * reach of the later terms and a multiple of their divisor. */
static HyOverlap reaches(Search *search, const Term *term, Wide target) {
  if (target < 0 || target > term->reach || (target > 0 && target % term->divisor != 0))
    return HY_DISJOINT;
  const Term *rest = term + 1;
  if (target == 0 || rest->step == 0)
    return HY_OVERLAPS;
  Wide low = target > rest->reach ? (target - rest->reach + term->step - 1) / term->step : 0;
  Wide high = target / term->step < term->last ? target / term->step : term->last;
  Wide period = rest->divisor / term->divisor;
  Wide phase = target / term->divisor % period * modular_inverse(term->step / term->divisor, period) % period;
  for (Wide index = low + ((phase - low) % period + period) % period; index <= high; index += period) {
    if (--search->budget < 0)
      return HY_UNDECIDED;
    HyOverlap answer = reaches(search, rest, target - index * term->step);
    if (answer != HY_DISJOINT)
      return answer;
  }
  return HY_DISJOINT;
}

static HyOverlap reaches_window(Search *search, Wide first, Wide last) {
  for (int i = search->count - 1; i >= 0; i--) {
    Term *term = &search->terms[i];
    term->reach = term[1].reach + term->step * term->last;
    term->divisor = greatest_common_divisor(term->step, term[1].divisor);
  }
  search->budget = SEARCH_BUDGET;
  HyOverlap answer = HY_DISJOINT;
  for (Wide target = first; target <= last && answer == HY_DISJOINT; target++)
    answer = reaches(search, search->terms, target);
  return answer;
}

/* Counts forwards from a's first byte and backwards from b's last, so that all steps have one sign. */
HyOverlap hy_overlap(const HyFootprint *a, const HyFootprint *b) {
  if (a->start == a->end || b->start == b->end || a->end <= b->start || b->end <= a->start)
    return HY_DISJOINT;
  Search search = {0};
  for (int axis = 0; axis < a->axis_count; axis++)
    add_term(&search, a->steps[axis], a->last_indices[axis]);
  for (int axis = 0; axis < b->axis_count; axis++)
    add_term(&search, b->steps[axis], b->last_indices[axis]);
  Wide distance = (Wide)b->end - 1 - (Wide)a->start;
  return reaches_window(&search, distance - (a->element_bytes - 1) - (b->element_bytes - 1), distance);
}

/* True for a transposed or sliced dense tensor: each step clears everything that the smaller steps cover. */
static bool axes_nest(const HyFootprint *footprint) {
  for (int axis = 0; axis < footprint->axis_count; axis++) {
    uint64_t covered = (uint64_t)footprint->element_bytes;
    for (int other = 0; other < footprint->axis_count; other++)
      if (other != axis && footprint->steps[other] <= footprint->steps[axis])
        covered += footprint->steps[other] * footprint->last_indices[other];
    if (footprint->steps[axis] < covered)
      return false;
  }
  return true;
}

/* Two elements differ first along some axis, by 1 or more, and along each later one by anything in [-last, last]. */
HyOverlap hy_self_overlap(const HyFootprint *footprint) {
  if (axes_nest(footprint))
    return HY_DISJOINT;
  HyOverlap answer = HY_DISJOINT;
  for (int first = 0; first < footprint->axis_count && answer == HY_DISJOINT; first++) {
    Search search = {0};
    Wide centre = -(Wide)footprint->steps[first];
    add_term(&search, footprint->steps[first], footprint->last_indices[first] - 1);
    for (int axis = first + 1; axis < footprint->axis_count; axis++) {
      add_term(&search, footprint->steps[axis], 2 * (Wide)footprint->last_indices[axis]);
      centre += (Wide)footprint->steps[axis] * footprint->last_indices[axis];
    }
    answer = reaches_window(&search, centre - (footprint->element_bytes - 1), centre + (footprint->element_bytes - 1));
  }
  return answer;
}
