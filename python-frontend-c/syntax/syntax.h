/* A parsed source: its text, its syntax tree, and the names that each function binds. */
#ifndef HY_FRONTEND_SYNTAX_SYNTAX_H
#define HY_FRONTEND_SYNTAX_SYNTAX_H

#include "python-frontend-c/frontend.h"
#include "support/map.h"

enum {
  HY_MAX_SOURCE_BYTES = 16 << 20,
  HY_MAX_NESTING = 100,
  HY_MAX_OPERATORS = 10000,
  HY_MAX_STATEMENTS = 100000,
};

typedef enum HyOperator {
  HY_ADD,
  HY_SUBTRACT,
  HY_MULTIPLY,
  HY_DIVIDE,
  HY_FLOOR_DIVIDE,
  HY_MODULO,
  HY_POWER,
  HY_BIT_AND,
  HY_BIT_OR,
  HY_BIT_XOR,
  HY_SHIFT_LEFT,
  HY_SHIFT_RIGHT,
  HY_MATRIX_MULTIPLY,
  HY_INVERT,
  HY_EQUAL,
  HY_NOT_EQUAL,
  HY_LESS,
  HY_LESS_EQUAL,
  HY_GREATER,
  HY_GREATER_EQUAL,
  HY_IS,
  HY_IS_NOT,
  HY_IN,
  HY_NOT_IN,
  HY_OPERATOR_COUNT
} HyOperator;

const char *hy_operator_text(HyOperator op);

/* The comments name the fields that a kind uses. A list is linked through `next`. */
typedef enum HyNodeKind {
  HY_NODE_NAME,        /* text, interned */
  HY_NODE_INT,         /* integer */
  HY_NODE_FLOAT,       /* real */
  HY_NODE_IMAGINARY,   /* real */
  HY_NODE_ELLIPSIS,    /* */
  HY_NODE_FORMAT,      /* a: list of strings, and of the fields of f-strings between them */
  HY_NODE_BOOL,        /* integer */
  HY_NODE_STRING,      /* text */
  HY_NODE_NONE,        /* */
  HY_NODE_TUPLE,       /* a: list */
  HY_NODE_UNARY,       /* op a */
  HY_NODE_NOT,         /* not a */
  HY_NODE_BINARY,      /* a op b */
  HY_NODE_AND,         /* a: list */
  HY_NODE_OR,          /* a: list */
  HY_NODE_COMPARE,     /* a, then b: list of HY_NODE_UNARY, each a comparison and its right operand */
  HY_NODE_CHOICE,      /* b if a else c */
  HY_NODE_CALL,        /* a(b: list) */
  HY_NODE_KEYWORD,     /* text=a */
  HY_NODE_STARRED,     /* *a */
  HY_NODE_ATTRIBUTE,   /* a.text */
  HY_NODE_SUBSCRIPT,   /* a[b] */
  HY_NODE_SLICE,       /* a:b:c, each of which may be NULL */
  HY_NODE_BIG_INT,     /* text: a byte that holds the base, then the digits of an integer from 2**64 up */
  HY_NODE_UNSUPPORTED, /* text says what, in the plural */

  HY_NODE_PASS,
  HY_NODE_EVALUATE, /* a */
  HY_NODE_ASSIGN,   /* a: list = b */
  HY_NODE_AUGMENT,  /* a op= b */
  HY_NODE_IF,       /* if a: b else: c */
  HY_NODE_FOR,      /* for a in b: c else: otherwise */
  HY_NODE_WHILE,    /* while b: c else: otherwise */
  HY_NODE_BREAK,    /* */
  HY_NODE_CONTINUE, /* */
  HY_NODE_RAISE,    /* a, or NULL */
  HY_NODE_WITH,     /* with a: list: b */
  HY_NODE_RETURN,   /* a, or NULL */
  HY_NODE_ASSERT,   /* a, b or NULL */
  HY_NODE_HOST      /* Any other statement; text is its keyword */
} HyNodeKind;

typedef struct HyNode {
  HyNodeKind kind : 8;
  HyOperator op : 8;
  bool has_too_many_operators;        /* Of a statement. */
  bool has_break : 1, has_return : 1; /* Of a loop: its own `break`, and a `return` at any depth. */
  bool is_list : 1;                   /* Of a tuple: it has square brackets. */
  int start, end;                     /* Offsets in the text. */
  struct HyNode *a, *b, *c, *next;
  union {
    const char *text;
    uint64_t integer;
    double real;
    const struct HyNode *otherwise;
  };
} HyNode;

int hy_list_length(const HyNode *first);

typedef enum HyBindingKind {
  HY_BINDING_VALUE,    /* The name is in `target`, which is assigned `value`. */
  HY_BINDING_FUNCTION, /* `function` */
  HY_BINDING_LIBRARY,  /* An import of a module that we know. */
  HY_BINDING_MEMBER,   /* An import of `member` from such a module. */
  HY_BINDING_OPAQUE    /* Only running the file would tell. */
} HyBindingKind;

typedef struct HyBinding {
  HyBindingKind kind;
  bool is_edit;   /* It changes the object, and assigns no name. */
  bool is_update; /* As `+=` is, which changes an array in place. */
  int offset;
  const HyNode *target, *value;
  const HyFunction *function;
  const char *package, *member;
  const struct HyBinding *earlier; /* Of the same name. */
} HyBinding;

typedef struct HyDeclaredParameter {
  HyParameter shown;
  const HyNode *node; /* A name that spans the annotation too, as `ast.arg` does. */
  const HyNode *default_value;
} HyDeclaredParameter;

/* A function, or the module or class around one. */
struct HyFunction {
  const HySource *source;
  const HyFunction *parent;
  const HyNode *name;
  int offset; /* Of `def`. */
  bool is_class, is_decorated_kernel, imports_whole_library;
  const HyNode *unsupported; /* A part of the header that a kernel cannot have. */
  HY_LIST(HyDeclaredParameter) parameters;
  const HyNode *body;
  HyMap bindings; /* From a name to its last HyBinding. */
};

/* A set of names, each kept once so that its address can stand for it. A zeroed set is empty. */
typedef struct HyNames {
  const char **slots;
  size_t count, capacity;
} HyNames;

const char *hy_intern(HyArena *arena, HyNames *names, const char *text, size_t length);

struct HySource {
  HyArena arena;
  const char *file;
  const char *text; /* UTF-8 with "\n" line endings, ending in a NUL. */
  int length, first_line;
  HY_LIST(int) line_starts;
  HyNames names;
  HyFunction module;
  HY_LIST(const HyFunction *) functions; /* In source order. */
};

typedef struct HyPlace {
  int line;
  int column; /* In bytes, from 0. */
} HyPlace;

HyPlace hy_source_place(const HySource *source, int offset);

/* Adds a diagnostic about the text between two offsets; or about no place, if `source` is NULL. */
void hy_diagnose(HyDiagnostics *diagnostics, const char *error, const HySource *source, int start, int end,
                 const char *message);

/* Fills in the source's text and lines. */
bool hy_decode_source(HySource *source, HySourceText text, HyDiagnostics *diagnostics);
/* Fills in the source's module and functions. */
bool hy_parse_module(HySource *source, HyDiagnostics *diagnostics);

/* Finds the candidate that a misspelt name most likely meant. */
typedef struct HySpelling {
  const char *name;
  const char *best; /* NULL while none is close. */
  int distance;
} HySpelling;

void hy_consider_spelling(HySpelling *spelling, const char *candidate);
/* "; did you mean 'best'?", or "". */
const char *hy_spelling_hint(HyArena *arena, const HySpelling *spelling);

#endif
