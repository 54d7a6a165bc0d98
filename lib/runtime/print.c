#include "runtime/print_text.h"
#include "runtime/system.h"

static _Thread_local HyOutput output;

HyOutput hy_redirect_output(HyOutput new_output) {
  HyOutput old = output;
  output = new_output;
  return old;
}

/* Each line leaves at once, so that a crash or an endless loop cannot hold it back. */
static bool write_out(const HyPhrase *phrase) {
  if (output.write)
    return output.write(output.user, phrase->text, (size_t)phrase->length);
  return fputs(phrase->text, stdout) >= 0 && ((phrase->length && !strchr(phrase->text, '\n')) || fflush(stdout) == 0);
}

static void take_number(HyPhrase *phrase, HyPrinter *printer, HyRecord record) {
  HyPrinted number = {
      (HyRecordKind)(uint8_t)record.head, (uint8_t)(record.head >> 8), record.bits, {printer->real_part}};
  __builtin_memcpy(&number.parts[number.kind == HY_RECORD_PART], &record.bits, sizeof record.bits);
  printer->real_part = number.parts[1];
  printer->has_real_part = number.kind == HY_RECORD_PART && !printer->has_real_part;
  if (printer->has_real_part)
    return;
  if (printer->array.is_measured)
    hy_show_element(phrase, &printer->array, &number);
  else if (printer->array.rank)
    hy_measure_element(&printer->array, &number);
  else if (printer->has_format)
    hy_phrase_add_formatted(phrase, &number, printer->format);
  else
    hy_phrase_add_number(phrase, &number);
  printer->has_format = false;
}

static void take_record(HyPhrase *phrase, HyPrinter *printer, HyRecord record) {
  switch ((uint8_t)record.head) {
  case HY_RECORD_TEXT:
    hy_phrase_add(phrase, "%.*s", HY_RECORD_TEXT_BYTES, (const char *)&record + 1);
    break;
  case HY_RECORD_FLUSH:
    break;
  case HY_RECORD_FORMAT:
    __builtin_memcpy(&printer->format, &record.bits, sizeof printer->format);
    printer->has_format = true;
    break;
  case HY_RECORD_AXIS:
    if (printer->array.rank < HY_MOST_PRINTED_AXES)
      printer->array.sizes[printer->array.rank++] = (int64_t)record.bits;
    break;
  case HY_RECORD_ARRAY:
    if (printer->array.rank)
      hy_open_array(phrase, &printer->array);
    break;
  default:
    take_number(phrase, printer, record);
  }
}

int64_t hy_print(HyPrinter *printer, int64_t position, uint64_t head, uint64_t bits) {
  if (position < 0 || position != printer->count)
    return position >= 0 && position < printer->count ? position + 1 : -1;
  if (position == 0)
    *printer = (HyPrinter){0};
  HyPhrase phrase = {0};
  take_record(&phrase, printer, (HyRecord){head, bits});
  bool is_written = (!phrase.length && (uint8_t)head != HY_RECORD_FLUSH) || write_out(&phrase);
  return printer->count = is_written ? position + 1 : -1;
}
