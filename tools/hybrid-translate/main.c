#include "tools/common/files.h"
#include "tools/common/options.h"
#include "tools/common/report.h"
#include "tools/common/source.h"

#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Translates Python into the hybrid dialect, and the LLVM dialect into LLVM IR or PTX.\n"
    "\n"
    "Usage:\n"
    "  hybrid-translate --import-hybrid [FILE] [--kernel NAME] --signature SIG [-o OUT]\n"
    "  hybrid-translate --mlir-to-llvmir [FILE] [-o OUT]\n"
    "  hybrid-translate --mlir-to-ptx [FILE] [-o OUT]\n"
    "\n"
    "FILE and OUT default to standard input and output.\n"
    "\n"
    "Options:\n"
    "  --kernel NAME           Which kernel, if the file has several\n"
    "  --signature SIG         The arguments' types; a name or ? is a size known only at run time\n"
    "  --math MODE             What may be reordered and fused: exact (nothing), default or fast\n"
    "  --language NAME         python, or mindspore to keep the errors of MindSpore's subset\n"
    "  --mlir-print-debuginfo  Keep source locations, so that hybrid-opt's messages point into FILE\n"
    "  --help, --version\n"
    "\n"
    "Examples:\n"
    "  hybrid-translate --import-hybrid matmul.py --signature 'float32[M,K], float32[K,64]' -o matmul.mlir\n"
    "  hybrid-opt matmul.mlir --hybrid-cpu-pipeline | hybrid-translate --mlir-to-llvmir\n"
    "  hybrid-opt matmul.mlir --hybrid-gpu-pipeline=arch=sm_90 | hybrid-translate --mlir-to-ptx -o matmul.ptx\n";

typedef struct Request {
  bool import, to_llvm, to_ptx, locations;
  const char *input, *output, *kernel, *signature, *math, *language;
} Request;

static bool parse_request(char **arguments, Request *request) {
  const Option options[] = {
      {"--import-hybrid", .flag = &request->import},
      {"--mlir-to-llvmir", .flag = &request->to_llvm},
      {"--mlir-to-ptx", .flag = &request->to_ptx},
      {"--mlir-print-debuginfo", .flag = &request->locations},
      {"--kernel", .value = &request->kernel},
      {"--signature", .value = &request->signature},
      {"--math", .value = &request->math},
      {"--language", .value = &request->language},
      {"-o", .value = &request->output},
      {0},
  };
  Words files = {0};
  if (!parse_options(arguments, help, options, &files))
    return false;
  if (request->import + request->to_llvm + request->to_ptx != 1)
    return fail("give one of --import-hybrid, --mlir-to-llvmir and --mlir-to-ptx; see --help");
  if (!request->import && (request->kernel || request->signature || request->locations))
    return fail("--kernel, --signature and --mlir-print-debuginfo go only with --import-hybrid");
  if (!request->import && (request->math || request->language))
    return fail("%s goes only with --import-hybrid", request->math ? "--math" : "--language");
  if (files.count > 1)
    return fail("unexpected argument '%s'; give one input file, and put a signature in quotes", files.items[1]);
  request->input = files.count ? files.items[0] : "-";
  request->output = request->output ? request->output : "-";
  return !is_same_file(request->input, request->output) || fail("-o would overwrite the input, '%s'", request->input);
}

static bool import(const Request *request, char **text) {
  Source source = {0};
  hybrid_program *program = NULL;
  bool done = load_kernel(request->input, request->kernel, request->math, request->language, &source) &&
              specialise(source, request->signature, &program) &&
              succeeded(hybrid_program_emit(program, HYBRID_STAGE_HYBRID, request->locations, NULL, text));
  hybrid_program_destroy(program);
  close_kernel(source);
  return done;
}

static bool translate(const Request *request, char **text) {
  hybrid_source_options options = HYBRID_SOURCE_OPTIONS;
  options.file = display_name(request->input);
  Bytes mlir;
  bool done = read_file(request->input, &mlir) &&
              succeeded((request->to_ptx ? hybrid_translate_to_ptx : hybrid_translate_to_llvm)(mlir.data, mlir.size,
                                                                                               &options, text));
  free(mlir.data);
  return done;
}

int main(int argc, char **argv) {
  Request request = {0};
  char *text = NULL;
  bool done = argc > 0 && parse_request(argv + 1, &request) &&
              (request.import ? import(&request, &text) : translate(&request, &text)) &&
              save_file(request.output, text, strlen(text));
  hybrid_text_destroy(text);
  return exit_status(done);
}
