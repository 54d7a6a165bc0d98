# RUN: not hybrid-translate --import-hybrid %s --signature 'float32[4]' 2>&1 \
# RUN:   | FileCheck %s --strict-whitespace --match-full-lines


# The column counts characters, and the caret allows for tabs and wide characters.
def caret(输入):
	输入[0] = 输入[1] +	未知 * 2

#      CHECK:{{.*}}caret.py:7:18: error: unknown name '未知'
# CHECK-NEXT:        输入[0] = 输入[1] +     未知 * 2
# CHECK-NEXT:                                ^~~~
