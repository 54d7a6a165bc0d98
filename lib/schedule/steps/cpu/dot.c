/* dot k bf16: the loop's sums take two or four products at a time, whose factors are packed into words. The factors
 * must be known to fit the kind. The iterations that fill no word stay in a loop of their own, named as `k_rest`.
 *
 *   for k in range(n):            for k in range(n // 2):
 *     s += a[k] * b[k]      =>      s += dot(word(a[2 * k], a[2 * k + 1]), word(b[2 * k], b[2 * k + 1]))
 *
 * For `u8s8`, a factor of the wrong signedness has its top bit flipped, and a second term takes out what that adds. */
#include "analysis/bounds.h"
#include "analysis/narrow.h"
#include "analysis/order.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/words.h"
#include "rewrite/nest.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"
#include "target/dots.h"

enum { MOST_OPERATIONS = 400, NO_FLIP = -1 };

/* What a sum adds or subtracts. It has factors if it is a product that fits the kind. */
typedef struct Term {
  MlirValue value, factors[2];
  MlirOperation add;
  bool is_subtracted;
  int flipped;
} Term;

/* Products that can share a word, or one term that is no such product. */
typedef HY_LIST(Term) Terms;

typedef struct Sum {
  HyUpdate update;
  HY_LIST(Terms) groups;
} Sum;

typedef struct Dots {
  HyArena *arena;
  MlirOperation loop;
  const HyDotKind *kind;
  HY_LIST(Sum) sums;
  int copies;    /* The old iterations in a new one. */
  HyMap *frames; /* For each of them, its values in the new loop. */
} Dots;

static bool fits(MlirValue value, HyPart part) {
  static const HyRange limits[] = {[HY_INT8_PART] = {INT8_MIN, INT8_MAX},
                                   [HY_UINT8_PART] = {0, UINT8_MAX},
                                   [HY_INT16_PART] = {INT16_MIN, INT16_MAX}};
  MlirType type = hy_type(value);
  if (part == HY_BFLOAT16_PART)
    return mlirTypeIsAF32(type) && hy_is_bfloat16_value(value);
  /* A sum of two 16-bit products can wrap, which only a sum of 32 bits does alike. */
  if (hy_is_float(type) || hy_bits(type) < HY_WORD_BITS || (part == HY_INT16_PART && hy_bits(type) > HY_WORD_BITS))
    return false;
  HyRange range = hy_integer_range(value);
  return range.low >= limits[part].low && range.high <= limits[part].high;
}

static void find_factors(const HyDotKind *kind, Term *term) {
  MlirOperation product = hy_definer(term->value);
  if (!hy_is(product, HY_ARITH_MULF) && !hy_is(product, HY_ARITH_MULI))
    return;
  for (int flipped = NO_FLIP; flipped < (kind->parts[0] != kind->parts[1] ? 2 : 0); flipped++)
    for (int first = 0; first < 2; first++)
      if (fits(hy_operand(product, first), kind->parts[flipped == 0]) &&
          fits(hy_operand(product, !first), kind->parts[flipped != 1])) {
        term->factors[0] = hy_operand(product, first);
        term->factors[1] = hy_operand(product, !first);
        term->flipped = flipped;
        return;
      }
}

/* The first tensor that the value is read from, or null. */
static MlirValue source_of(MlirValue value, int depth) {
  MlirOperation op = hy_definer(value);
  if (hy_is_load(op))
    return hy_operand(op, 0);
  MlirValue source = HY_NO_VALUE;
  for (int i = 0; op.ptr && depth && !source.ptr && i < hy_operand_count(op) && i < 2; i++)
    source = source_of(hy_operand(op, i), depth - 1);
  return source;
}

static bool are_alike(const Term *a, const Term *b) {
  enum { DEPTH = 10 };
  bool alike =
      a->factors[0].ptr && b->factors[0].ptr && a->is_subtracted == b->is_subtracted && a->flipped == b->flipped;
  for (int i = 0; alike && i < 2; i++)
    alike = hy_same(source_of(a->factors[i], DEPTH), source_of(b->factors[i], DEPTH));
  return alike;
}

static void group_terms(const Dots *d, Sum *sum) {
  MlirValue running = hy_result(sum->update.load.op);
  HY_EACH (add, sum->update.chain) {
    Term term = {hy_operand(*add, hy_same(hy_operand(*add, 0), running)), .add = *add,
                 .is_subtracted = hy_is(*add, HY_ARITH_SUBF) || hy_is(*add, HY_ARITH_SUBI)};
    find_factors(d->kind, &term);
    int group = 0;
    while (group < sum->groups.count && !are_alike(sum->groups.items[group].items, &term))
      group++;
    if (group == sum->groups.count)
      HY_PUSH(d->arena, &sum->groups, (Terms){0});
    HY_PUSH(d->arena, &sum->groups.items[group], term);
    running = hy_result(*add);
  }
}

/* Every store must end a sum that stays in place, and no branch may tell the iterations apart. */
static const char *read_sums(Dots *d) {
  HyOps ops = hy_collect(d->arena, d->loop, NULL);
  HyMap moving = {0};
  hy_map_put(d->arena, &moving, hy_variable(d->loop).ptr, d);
  HY_EACH (op, ops) {
    bool moves = hy_is_load(*op) && hy_is_written_in(d->arena, hy_operand(*op, 0), d->loop);
    for (int i = 0; i < hy_operand_count(*op); i++)
      moves |= hy_map_get(&moving, hy_operand(*op, i).ptr) != NULL;
    HyAccess store;
    Sum sum = {0};
    if (hy_is_pure(*op) || hy_is_load(*op)) {
      hy_map_put(d->arena, &moving, hy_result(*op).ptr, moves ? d : NULL);
    } else if (hy_access_of(d->arena, *op, &store) && !hy_address_inside(&store, d->loop) &&
               hy_update_of(d->arena, &store, &sum.update) &&
               (hy_combines_by(&sum.update, HY_ARITH_ADDF) || hy_combines_by(&sum.update, HY_ARITH_ADDI))) {
      group_terms(d, &sum);
      HY_PUSH(d->arena, &d->sums, sum);
    } else if (!hy_is(*op, HY_SCF_YIELD) && !hy_is(*op, HY_AFFINE_YIELD) &&
               (!hy_is(*op, HY_SCF_IF) || moves || hy_result_count(*op))) {
      return "it must hold nothing but sums, under conditions that do not change with it";
    }
  }
  return ops.count > MOST_OPERATIONS ? "its body is too long" : NULL;
}

static int count_copies(const Dots *d) {
  int copies = 0;
  HY_EACH (sum, d->sums)
    HY_EACH (group, sum->groups)
      for (copies += !copies && group->items[0].factors[0].ptr;
           group->items[0].factors[0].ptr && copies * group->count % d->kind->count;)
        copies *= 2;
  return copies;
}

static MlirValue value_in(const Dots *d, HyBuilder *b, MlirValue value, HyMap *frame) {
  if (hy_defined_in(value, d->loop) && !hy_map_get(frame, value.ptr)) {
    MlirOperation op = hy_definer(value);
    for (int i = 0; i < hy_operand_count(op); i++)
      value_in(d, b, hy_operand(op, i), frame);
    hy_clone(b, op, frame);
  }
  return hy_mapped(frame, value);
}

/* The word for one side of the products that are numbered from `first` on, copy by copy. */
static MlirValue make_word(const Dots *d, HyBuilder *b, Terms group, int side, int first) {
  MlirValue parts[HY_MOST_PARTS], bare[HY_MOST_PARTS];
  bool have_one_type = true;
  for (int i = 0; i < d->kind->count; i++) {
    const Term *term = &group.items[(first + i) % group.count];
    parts[i] = value_in(d, b, term->factors[side], &d->frames[(first + i) / group.count]);
    bare[i] = hy_bare_part(parts[i], HY_WORD_BITS / d->kind->count);
    have_one_type &= mlirTypeEqual(hy_type(bare[i]), hy_type(bare[0]));
  }
  return hy_word(b, (HyValueSpan){have_one_type ? bare : parts, d->kind->count});
}

static MlirValue add_term(HyBuilder *b, MlirValue sum, MlirValue term, bool subtracts) {
  static const char *const names[2][2] = {{HY_ARITH_ADDI, HY_ARITH_SUBI}, {HY_ARITH_ADDF, HY_ARITH_SUBF}};
  if (!mlirTypeEqual(hy_type(sum), hy_type(term)))
    term = hy_convert(b, mlirTypeIsAIndex(hy_type(sum)) ? HY_ARITH_INDEX_CAST : HY_ARITH_EXTSI, term, hy_type(sum));
  return hy_binary(b, names[hy_is_float(hy_type(sum))][subtracts], sum, term);
}

static MlirValue add_products(const Dots *d, HyBuilder *b, MlirValue sum, Terms group, int first) {
  const Term *model = group.items;
  MlirValue words[2];
  for (int side = 0; side < 2; side++)
    words[side] = make_word(d, b, group, side, first);
  if (model->flipped == NO_FLIP)
    return add_term(b, sum, hy_dot(b, d->kind->name, words[0], words[1]), model->is_subtracted);
  MlirValue top_bits = hy_int(b, hy_type(words[0]), (int32_t)UINT32_C(0x80808080));
  words[model->flipped] = hy_binary(b, HY_ARITH_XORI, words[model->flipped], top_bits);
  sum = add_term(b, sum, hy_dot(b, d->kind->name, words[0], words[1]), model->is_subtracted);
  words[model->flipped] = top_bits;
  return add_term(b, sum, hy_dot(b, d->kind->name, words[0], words[1]), !model->is_subtracted);
}

static MlirValue add_plainly(const Dots *d, HyBuilder *b, MlirValue sum, const Term *term, int copy) {
  MlirValue value = value_in(d, b, term->value, &d->frames[copy]);
  return hy_result(hy_rebuild(b, term->add, HY_VALUES(sum, value), HY_TYPES(hy_type(sum))));
}

static void emit_sum(const Dots *d, HyBuilder *b, const Sum *sum) {
  const HyAccess *place = &sum->update.store;
  MlirValue total = hy_load(b, place->tensor, place->index);
  HY_EACH (group, sum->groups) {
    bool is_product = group->items[0].factors[0].ptr != NULL;
    for (int first = 0; first < d->copies * group->count; first += is_product ? d->kind->count : 1)
      total = is_product ? add_products(d, b, total, *group, first) : add_plainly(d, b, total, group->items, first);
  }
  hy_store(b, total, place->tensor, place->index);
}

/* Each sum and each branch computes its own values, so that none is used outside the block that makes it. */
static void emit_block(Dots *d, HyBuilder b, MlirBlock block, const MlirValue *iterations) {
  HY_EACH_OP (op, block) {
    b.location = mlirOperationGetLocation(op);
    for (int copy = 0; copy < d->copies; copy++) {
      d->frames[copy] = (HyMap){0};
      hy_map_value(d->arena, &d->frames[copy], hy_variable(d->loop), iterations[copy]);
    }
    HY_EACH (sum, d->sums)
      if (sum->update.store.op.ptr == op.ptr)
        emit_sum(d, &b, sum);
    if (!hy_is(op, HY_SCF_IF))
      continue;
    MlirValue condition = value_in(d, &b, hy_operand(op, 0), d->frames);
    MlirOperation branch = hy_if(&b, condition, (HyTypeSpan){0}, hy_block(op, 1).ptr != NULL);
    for (int arm = 0; arm < 2 && hy_block(op, arm).ptr; arm++)
      emit_block(d, hy_at_end(d->arena, hy_block(branch, arm)), hy_block(op, arm), iterations);
  }
}

static void rewrite(Dots *d) {
  HyArena *arena = d->arena;
  HyBuilder b = hy_before(arena, d->loop);
  HyBounds bounds = hy_bounds(arena, d->loop);
  HyLinear low = hy_lower_bound(&b, bounds);
  HyBounds words = hy_bounds_from(arena, (HyBounds){.step = 1}, hy_linear_constant(0));
  HY_EACH (upper, bounds.upper)
    words = hy_bounds_below(arena, words, hy_linear_floordiv(arena, hy_linear_add(arena, *upper, -1, low), d->copies));
  HyLinear end = hy_linear_add(arena, low, d->copies, hy_upper_bound(&b, words));
  MlirOperation loop = hy_loop_like(&b, d->loop, words);
  hy_remark(loop, "dot", "its sums take %d products at a time, as '%s'", d->kind->count, d->kind->name);
  b = hy_at_end(arena, hy_body(loop));
  HyLinear first = hy_linear_add(arena, low, d->copies, hy_linear_atom(arena, hy_variable(loop)));
  MlirValue iterations[HY_MOST_PARTS];
  for (int copy = 0; copy < d->copies; copy++)
    iterations[copy] = hy_linear_value(&b, hy_linear_shift(first, copy));
  d->frames = HY_NEW(arena, HyMap, d->copies);
  emit_block(d, b, hy_body(d->loop), iterations);
  bool is_whole = true;
  HY_EACH (upper, bounds.upper) {
    HyLinear span = hy_linear_add(arena, *upper, -1, low);
    is_whole &= hy_linear_equal(span, hy_linear_scale(arena, hy_linear_floordiv(arena, span, d->copies), d->copies));
  }
  if (is_whole) {
    hy_erase(d->loop);
    return;
  }
  bounds = hy_bounds_below(arena, hy_bounds_from(arena, bounds, end), hy_linear_shift(end, d->copies - 1));
  hy_set_bounds(arena, d->loop, bounds);
  hy_rename_loop(arena, d->loop, hy_format(arena, "%s_rest", hy_schedule_name(d->loop)));
}

static const char *dot(HyStep *step) {
  Dots d = {step->arena, step->operands.items[0].op, hy_dot_kind(step->operands.items[1].word)};
  if (!d.kind)
    return "the kind must be bf16, s8s8, u8u8, u8s8 or s16";
  if (hy_is_marked(d.loop) || hy_has_attr(d.loop, HY_THREADS))
    return "it runs side by side already";
  const char *obstacle = read_sums(&d);
  if (obstacle)
    return obstacle;
  if (!(d.copies = count_copies(&d)))
    return "it adds no product whose factors are known to fit that kind";
  if (hy_bounds(d.arena, d.loop).step != 1 || !hy_has_modest_bounds(d.arena, d.loop))
    return "the loop must count by 1, to a known limit";
  HyDependences dependences = hy_dependences(d.arena, d.loop, d.loop);
  if (dependences.carry != HY_REDUCING)
    return dependences.carry == HY_SEQUENTIAL ? hy_describe_dependence(d.arena, &dependences) : "it is too short";
  rewrite(&d);
  return NULL;
}

const HyStepKind hy_dot_step = {"dot", "LOOP bf16|s8s8|u8u8|u8s8|s16", "lw", HY_CPU_ONLY, dot};
