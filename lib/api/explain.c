/* Explanations: the passes' remarks, gathered by loop and set beside the source. */
#include "analysis/footprint.h"
#include "api/error.h"
#include "api/program.h"
#include "api/slow_loops.h"
#include "api/wide_arithmetic.h"
#include "call/deferred.h"
#include "schedule/gpu/traffic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A longer line of source has its notes beneath it. */
enum { MAX_SOURCE_COLUMNS = 56 };

struct hybrid_explanation {
  HyArena arena; /* Holds this struct and all its text. */
  HyRemarks remarks;
  HY_LIST(hybrid_loop) loops;
  hybrid_costs costs;
  const char *text;
};

static bool is_about(const HyRemark *remark, const char *topic) {
  return strcmp(remark->topic, topic) == 0;
}

static bool is_on_line(const HyRemark *remark, const char *file, int line) {
  return remark->line == line && strcmp(remark->file, file) == 0;
}

static bool same_subject(const HyRemark *a, const HyRemark *b) {
  return is_on_line(a, b->file, b->line) && a->column == b->column && strcmp(a->variable, b->variable) == 0;
}

static void keep_remarks(hybrid_explanation *explanation, HyMessages *messages) {
  HyArena *arena = &explanation->arena;
  HY_EACH (message, messages->list) {
    const char *colon = strstr(message->text, ": ");
    if (message->severity != MlirDiagnosticRemark || !colon)
      continue;
    HyRemark remark = {.topic = hy_copy_text(arena, message->text, (size_t)(colon - message->text)),
                       .text = hy_format(arena, "%s", colon + 2),
                       .file = hy_format(arena, "%s", message->file),
                       .variable = hy_format(arena, "%s", message->name),
                       .line = message->line,
                       .column = message->column};
    HY_PUSH(arena, &explanation->remarks, remark);
  }
}

static hybrid_loop summarise_loop(hybrid_explanation *explanation, const HyRemark *subject) {
  hybrid_loop loop = {.file = subject->file, .line = subject->line, .variable = subject->variable, .advice = ""};
  HyText reasons = {.arena = &explanation->arena};
  HY_EACH (remark, explanation->remarks) {
    if (!same_subject(remark, subject))
      continue;
    loop.parallel |= is_about(remark, "parallel");
    if (is_about(remark, "vectorized") && !loop.vector_lanes)
      loop.vector_lanes = (int)strtol(remark->text, NULL, 10);
    if (is_about(remark, "tile") && !loop.tile)
      loop.tile = strtoll(remark->text, NULL, 10);
    if (is_about(remark, "advice"))
      loop.advice = remark->text;
    if (is_about(remark, "reason"))
      hy_append(&reasons, "%s%s", reasons.length ? "; " : "", remark->text);
  }
  loop.reason = hy_text_of(&reasons);
  return loop;
}

static void summarise_loops(hybrid_explanation *explanation) {
  explanation->loops.count = 0;
  HY_EACH (remark, explanation->remarks)
    if (is_about(remark, "loop"))
      HY_PUSH(&explanation->arena, &explanation->loops, summarise_loop(explanation, remark));
}

static void add_advice(hybrid_explanation *explanation, HyJob *job) {
  HyRemarks advice = hy_advise(&explanation->arena, job, explanation->loops.items, explanation->loops.count);
  HY_EACH (remark, advice)
    HY_PUSH(&explanation->arena, &explanation->remarks, *remark);
  HyRemarks wide = hy_find_wide_arithmetic(&explanation->arena, job->program);
  HY_EACH (remark, wide)
    HY_PUSH(&explanation->arena, &explanation->remarks, *remark);
  summarise_loops(explanation);
}

static hybrid_costs count_costs(HyJob *job) {
  MlirOperation function = hy_job_function(job);
  bool defers = false;
  (void)hy_defers_all_checks(&defers); /* A call reports a setting that has no meaning. */
  HyTraffic traffic = hy_targets_gpu(function)
                          ? hy_count_traffic(&job->arena, function, defers || job->options.defer_checks)
                          : (HyTraffic){0};
  return (hybrid_costs){hy_temporary_bytes(&job->arena, function, job->cpu.cores), traffic.launches, traffic.waits};
}

/* The table */

typedef struct Table {
  hybrid_explanation *explanation;
  HyPrototype *prototype;
  HyArena *scratch;
  HyText text;
  int source_columns;
} Table;

static int columns_of(const char *text) {
  int columns = 0;
  for (; *text; text++)
    columns += ((unsigned char)*text & 0xC0) != 0x80;
  return columns;
}

/* With tabs expanded, so that columns line up. NULL if the line is not known. */
static const char *source_line(Table *table, const char *file, int line) {
  const char *raw = hy_sources_line(table->scratch, &table->prototype->sources, file, line);
  if (!raw || !strchr(raw, '\t'))
    return raw;
  HyText expanded = {.arena = table->scratch};
  for (; *raw; raw++)
    hy_append_bytes(&expanded, *raw == '\t' ? "    " : raw, *raw == '\t' ? 4 : 1);
  return expanded.data;
}

/* The last line of code before one that is indented no further than the function's first. */
static int last_line_of_kernel(Table *table) {
  const char *file = table->prototype->file;
  int last = table->prototype->line;
  const char *text = source_line(table, file, last);
  if (!text)
    return last - 1;
  size_t outer = strspn(text, " ");
  for (int line = last + 1; (text = source_line(table, file, line)) != NULL; line++) {
    size_t indent = strspn(text, " ");
    if (text[indent] == '\0' || text[indent] == '#')
      continue;
    if (indent <= outer && text[indent] != ')')
      break;
    last = line;
  }
  return last;
}

static const char *phrase(Table *table, const HyRemark *remark) {
  if (is_about(remark, "vectorized"))
    return hy_format(table->scratch, "vectorised, %s lanes", remark->text);
  if (is_about(remark, "tile"))
    return hy_format(table->scratch, "cache tiles of %s", remark->text);
  if (is_about(remark, "jam"))
    return hy_format(table->scratch, "register tiles of %s", remark->text);
  if (is_about(remark, "reason"))
    return remark->text;
  return hy_format(table->scratch, "%s%s%s", remark->topic, *remark->text ? ": " : "", remark->text);
}

/* Loops that the compiler made, such as those that fill a tensor, have no name and are not the user's concern. */
static bool is_for_user(const HyRemark *remark) {
  return *remark->variable || is_about(remark, "check") || is_about(remark, "loop") || is_about(remark, "plainer") ||
         is_about(remark, "float64");
}

/* NULL where a remark adds nothing to the table. */
static const char *note_for(Table *table, const HyRemark *remark) {
  if (!is_for_user(remark))
    return NULL;
  bool is_loop = false, is_alone = true;
  HY_EACH (other, table->explanation->remarks)
    if (same_subject(other, remark)) {
      is_loop |= is_about(other, "loop");
      is_alone &= other == remark;
    }
  if (is_about(remark, "loop"))
    return is_alone ? hy_format(table->scratch, "%s: runs in order", remark->variable) : NULL;
  return is_loop ? hy_format(table->scratch, "%s: %s", remark->variable, phrase(table, remark)) : phrase(table, remark);
}

static void add_row(Table *table, const char *number, const char *source, const char *note) {
  int padding = table->source_columns - columns_of(source);
  if (!note)
    hy_append(&table->text, "%5s%s%s\n", number, *source ? "  " : "", source);
  else if (padding < 0)
    hy_append(&table->text, "%5s  %s\n%*s  | %s\n", number, source, 7 + table->source_columns, "", note);
  else
    hy_append(&table->text, "%5s  %s%*s  | %s\n", number, source, padding, "", note);
}

static void add_line(Table *table, const char *file, int line) {
  const char *source = source_line(table, file, line);
  const char *number = line > 0 ? hy_format(table->scratch, "%d", line) : "";
  bool is_shown = false;
  HY_EACH (remark, table->explanation->remarks) {
    const char *note = is_on_line(remark, file, line) ? note_for(table, remark) : NULL;
    if (note)
      add_row(table, is_shown ? "" : number, is_shown || !source ? "" : source, note);
    is_shown |= note != NULL;
  }
  if (!is_shown)
    add_row(table, number, source ? source : "", NULL);
}

/* The lines with remarks that lie outside the kernel's own text, in helpers. */
static void add_other_lines(Table *table, int last_line) {
  const HyRemark *remarks = table->explanation->remarks.items;
  const char *heading = NULL;
  HY_EACH (remark, table->explanation->remarks) {
    if (strcmp(remark->file, table->prototype->file) == 0 && remark->line >= table->prototype->line &&
        remark->line <= last_line)
      continue;
    const HyRemark *first = remarks;
    while (first != remark && !(is_for_user(first) && is_on_line(first, remark->file, remark->line)))
      first++;
    if (first != remark || !is_for_user(remark))
      continue;
    if (!heading || strcmp(heading, remark->file) != 0)
      hy_append(&table->text, "\n%s:\n", *remark->file ? remark->file : "At no one line");
    heading = remark->file;
    add_line(table, remark->file, remark->line);
  }
}

static void add_heading(Table *table, const char *processor) {
  hy_append(&table->text, "%s(", table->prototype->name);
  const char *separator = "";
  HY_EACH (formal, table->prototype->formals)
    if (formal->type.kind != HY_ARGUMENT_DEFAULT) {
      hy_append(&table->text, "%s%s: ", separator, formal->name);
      hy_append_argument(&table->text, &formal->type);
      separator = ", ";
    }
  hy_append(&table->text, ") for %s\n\n%s:\n", processor, table->prototype->file);
}

static void add_count(Table *table, const char *what, double count) {
  if (isinf(count))
    hy_append(&table->text, "%s: known only at run time\n", what);
  else
    hy_append(&table->text, "%s: %.0f\n", what, count);
}

static void add_costs(Table *table, const HyJob *job) {
  const hybrid_costs *costs = &table->explanation->costs;
  hy_append(&table->text, "\n");
  if (job->is_tuned)
    hy_append(&table->text, "The schedule is the one that tuning found.\n");
  add_count(table, "Temporary bytes", costs->temporary_bytes);
  if (hy_targets_gpu(job->module)) {
    add_count(table, "Launches", costs->launches);
    add_count(table, "Waits for the GPU", costs->waits);
  }
}

static const char *make_table(hybrid_explanation *explanation, HyJob *job) {
  Table table = {explanation, job->program->prototype, &job->arena, {.arena = &job->arena}, 0};
  bool has_checks = false;
  HY_EACH (remark, explanation->remarks) {
    has_checks |= is_about(remark, "check");
    const char *source = source_line(&table, remark->file, remark->line);
    int columns = source ? columns_of(source) : 0;
    if (columns > table.source_columns && columns <= MAX_SOURCE_COLUMNS)
      table.source_columns = columns;
  }
  add_heading(&table, hy_targets_gpu(job->module) ? job->gpu.name : job->cpu.name);
  int last_line = last_line_of_kernel(&table);
  for (int line = table.prototype->line; line <= last_line; line++)
    add_line(&table, table.prototype->file, line);
  add_other_lines(&table, last_line);
  add_costs(&table, job);
  if (!has_checks)
    hy_append(&table.text, "No checks are left at run time.\n");
  return hy_copy_text(&explanation->arena, table.text.data, table.text.length);
}

static hybrid_status explain(HyJob *job, HyPipelineStage stage, hybrid_explanation **result) {
  if (stage == HY_PIPELINE_SCHEDULED)
    hy_job_take_tuning(job);
  hy_set_flag(job->module, HY_ATTR_EXPLAIN);
  if (!hy_job_run(job, stage))
    return hy_job_fail(job);
  HyArena arena = {0};
  hybrid_explanation *explanation = *result = HY_NEW(&arena, hybrid_explanation, 1);
  explanation->arena = arena;
  keep_remarks(explanation, &job->messages);
  summarise_loops(explanation);
  if (stage == HY_PIPELINE_SCHEDULED) {
    add_advice(explanation, job);
    explanation->costs = count_costs(job);
  }
  explanation->text = make_table(explanation, job);
  return HYBRID_OK;
}

hybrid_status hybrid_program_explain(hybrid_program *program, const hybrid_compile_options *options,
                                     hybrid_explanation **explanation) {
  if (!hy_clear_result(explanation) || !program)
    return HY_FAIL_NULL();
  HyJob job;
  hybrid_status status = hy_job_begin(&job, program, options);
  return status ? status : hy_job_end(&job, explain(&job, HY_PIPELINE_SCHEDULED, explanation));
}

hybrid_status hybrid_private_program_explain_halves(hybrid_program *program, hybrid_explanation **explanation) {
  *explanation = NULL;
  HyJob job;
  hybrid_status status = hy_job_begin(&job, program, NULL);
  if (status)
    return status;
  bool has_halves = false;
  HyOps ops = hy_collect(&job.arena, job.module, NULL);
  HY_EACH (op, ops)
    has_halves |=
        hy_result_count(*op) && hy_is_float(hy_type(hy_result(*op))) && hy_bits(hy_type(hy_result(*op))) <= 16;
  return hy_job_end(&job, has_halves ? explain(&job, HY_PIPELINE_AFFINE, explanation) : HYBRID_OK);
}

void hybrid_explanation_destroy(hybrid_explanation *explanation) {
  if (!explanation)
    return;
  HyArena arena = explanation->arena;
  hy_arena_free(&arena);
}

const char *hybrid_explanation_text(const hybrid_explanation *explanation) {
  return explanation ? explanation->text : NULL;
}

const hybrid_loop *hybrid_explanation_loop(const hybrid_explanation *explanation, size_t position) {
  return explanation && position < (size_t)explanation->loops.count ? &explanation->loops.items[position] : NULL;
}

const hybrid_costs *hybrid_explanation_costs(const hybrid_explanation *explanation) {
  return explanation ? &explanation->costs : NULL;
}

const HyRemark *hybrid_private_explanation_remark(const hybrid_explanation *explanation, size_t position) {
  return position < (size_t)explanation->remarks.count ? &explanation->remarks.items[position] : NULL;
}
