/* What to write in place of what kernels lack. */
#include "python-frontend-c/emit/emitter.h"

#include <string.h>

const char *hy_advice_for(const char *name) {
  static const struct {
    const char *names, *advice;
  } table[] = {
      {"|linalg|",
       "; write the factorisation as loops, np.sqrt((x * x).sum()) for a norm, or call it outside the kernel"},
      {"|fft|", "; write the butterflies as loops over complex numbers, or call it outside the kernel"},
      {"|sort|argsort|sorted|partition|argpartition|median|percentile|quantile|unique|lexsort|",
       "; sort outside the kernel, or write an insertion sort or a merge sort with 'while'"},
      {"|nonzero|flatnonzero|argwhere|extract|compress|delete|insert|append|extend|pop|remove|",
       "; fill an array of the largest size in a loop that counts, and use its slice [:count]"},
      {"|histogram|bincount|", "; write counts[bin] += weight in a loop, or np.add.at(counts, bins, weights)"},
      {"|searchsorted|digitize|interp|", "; write the binary search with 'while'"},
      {"|einsum|tensordot|kron|convolve|correlate|cross|", "; write the loops, which are as fast"},
      {"|pad|", "; make zeros of the padded shape, and store to a slice"},
      {"|view|", "; write bitcast(x, dtype)"},
      {"|seed|default_rng|RandomState|", "; call hybrid.seed(n) outside the kernel, and np.random's functions in it"},
      {"|shuffle|permutation|choice|", "; draw indices with np.random.randint"},
      {"|average|", "; write x.mean(), or (x * weights).sum() / weights.sum()"},
      {"|reduce|accumulate|", "; write np.sum, np.max, np.cumsum or the like, or a loop"},
      {"|where=|", "; write np.where(mask, x, neutral) for the operand"},
      {"|key=|", "; index by the argmin or argmax of the keys, or write a loop"},
      {"|initial=|default=|", "; combine it with the result"},
      {"|order=|", "; arrays are made in C's order, so transpose one of the reversed shape"},
      {"|nbytes|", "; write x.size * x.itemsize"},
      {"|tolist|", "; use the array itself, which can be indexed, unpacked and looped over"},
      {"|nditer|", "; loop over x.flat"},
      {"|isinstance|type|", "; test x.dtype, x.ndim or 'x is None'"},
      {"|print|", "; it stands only as a statement"},
      {"|breakpoint|", "; it works only when the kernel is run by .interpret"},
      {"|dictionaries and sets|dict|set|", "; use an array that the keys index"},
      {"|comprehensions|map|filter|", "; write a loop, or an expression on whole arrays"},
      {"|lambdas|def|", "; define the helper outside the kernel"},
      {"|':=' expressions|", "; assign in a statement of its own"},
      {"|'*' and '**' parameters|", "; pass a tuple"},
      {"|'yield' expressions|", "; fill an array, and return its slice [:count]"},
      {"|try|", "; test the condition first with 'if'"},
      {"|match|", "; write 'if' and 'elif'"},
      {"|global|nonlocal|", "; pass an array and store to it, or return the value"},
      {"|del|", "; leave it out, since an array is freed where its block ends"},
      {"|import|", "; import outside the kernel"},
  };
  size_t length = strlen(name);
  for (int i = 0; i < HY_COUNT(table) && length; i++)
    for (const char *at = strstr(table[i].names, name); at; at = strstr(at + 1, name))
      if (at[-1] == '|' && at[length] == '|')
        return table[i].advice;
  return "";
}
