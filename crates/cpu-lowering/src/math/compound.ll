; The functions of <cmath> that are a few instructions, or that have two results. Each template
; defines @this for the scalar type $F, whose bits are an $I. template.rs lists the other words.

;--- fdim
define $F @this($F %x, $F %y) {
  %difference = fsub $F %x, %y
  %none = fcmp ole $F %x, %y
  %result = select i1 %none, $F 0.0, $F %difference
  ret $F %result
}

;--- nextafter
define $F @this($F %x, $F %y) {
  %bits = bitcast $F %x to $I
  %negative = icmp slt $I %bits, 0
  %up = fcmp olt $F %x, %y
  %outwards = xor i1 %up, %negative
  %step = select i1 %outwards, $I 1, $I -1
  %stepped = add $I %bits, %step
  %neighbour = bitcast $I %stepped to $F
  %least = call $F @llvm.copysign($F bitcast ($I 1 to $F), $F %y)
  %zero = fcmp oeq $F %x, 0.0
  %moved = select i1 %zero, $F %least, $F %neighbour
  %equal = fcmp oeq $F %x, %y
  %number = select i1 %equal, $F %y, $F %moved
  %unordered = fcmp uno $F %x, %y
  %result = select i1 %unordered, $F $NAN, $F %number
  ret $F %result
}

;--- lround llround llvm.lround llvm.llround
define i64 @this($F %x) {
  %whole = call $F @llvm.round($F %x)
  %integer = fptosi $F %whole to i64
  %result = freeze i64 %integer
  ret i64 %result
}

;--- lrint llrint llvm.lrint llvm.llrint
define i64 @this($F %x) {
  %whole = call $F @llvm.rint($F %x)
  %integer = fptosi $F %whole to i64
  %result = freeze i64 %integer
  ret i64 %result
}

;--- scalbn
define $F @this($F %x, i32 %n) {
  %result = call $F @llvm.ldexp($F %x, i32 %n)
  ret $F %result
}

;--- scalbln
define $F @this($F %x, i64 %n) {
  %below = call i64 @llvm.smin(i64 %n, i64 65536)
  %within = call i64 @llvm.smax(i64 %below, i64 -65536)
  %short = trunc i64 %within to i32
  %result = call $F @llvm.ldexp($F %x, i32 %short)
  ret $F %result
}

;--- sincos
define void @this($F %x, ptr %sine, ptr %cosine) {
  %s = call $F @llvm.sin($F %x)
  %c = call $F @llvm.cos($F %x)
  store $F %s, ptr %sine
  store $F %c, ptr %cosine
  ret void
}

;--- modf
define $F @this($F %x, ptr %whole) {
  %both = call { $F, $F } @llvm.modf($F %x)
  %first = extractvalue { $F, $F } %both, 0
  %second = extractvalue { $F, $F } %both, 1
  store $F %second, ptr %whole
  ret $F %first
}

;--- frexp
define $F @this($F %x, ptr %exponent) {
  %both = call { $F, i32 } @llvm.frexp($F %x)
  %first = extractvalue { $F, i32 } %both, 0
  %second = extractvalue { $F, i32 } %both, 1
  store i32 %second, ptr %exponent
  ret $F %first
}

;--- llvm.sincos
define { $F, $F } @this($F %x) {
  %s = call $F @llvm.sin($F %x)
  %c = call $F @llvm.cos($F %x)
  %first = insertvalue { $F, $F } poison, $F %s, 0
  %both = insertvalue { $F, $F } %first, $F %c, 1
  ret { $F, $F } %both
}

;--- llvm.modf
define { $F, $F } @this($F %x) {
  %whole = call $F @llvm.trunc($F %x)
  %difference = fsub $F %x, %whole
  %none = fcmp oeq $F %x, %whole
  %size = select i1 %none, $F 0.0, $F %difference
  %fraction = call $F @llvm.copysign($F %size, $F %x)
  %first = insertvalue { $F, $F } poison, $F %fraction, 0
  %both = insertvalue { $F, $F } %first, $F %whole, 1
  ret { $F, $F } %both
}

;--- llvm.frexp
declare i32 @ilogb$SUFFIX($F)
define { $F, i32 } @this($F %x) {
  ; NaNs, infinities and zeros have the exponent 0, as 0.5 does.
  %special = call i1 @llvm.is.fpclass($F %x, i32 615)
  %number = select i1 %special, $F 0.5, $F %x
  %logarithm = call i32 @ilogb$SUFFIX($F %number)
  %exponent = add i32 %logarithm, 1
  %down = sub i32 0, %exponent
  %fraction = call $F @llvm.ldexp($F %x, i32 %down)
  %first = insertvalue { $F, i32 } poison, $F %fraction, 0
  %both = insertvalue { $F, i32 } %first, i32 %exponent, 1
  ret { $F, i32 } %both
}

;--- remquo
declare $F @remainder$SUFFIX($F, $F)
define $F @this($F %x, $F %y, ptr %quotient) {
  %rest = call $F @remainder$SUFFIX($F %x, $F %y)
  %a = call $F @llvm.fabs($F %x)
  %b = call $F @llvm.fabs($F %y)
  %sign = call $F @llvm.copysign($F 1.0, $F %x)
  %left = fmul $F %rest, %sign
  ; C asks for the quotient's three lowest bits.
  %period = fmul $F %b, 8.0
  %reduced = frem $F %a, %period
  %ratio = fdiv $F %reduced, %b
  %excess = fdiv $F %left, %b
  %near = fsub $F %ratio, %excess
  %whole = call $F @llvm.rint($F %near)
  %integer = fptosi $F %whole to i32
  %defined = freeze i32 %integer
  %low = and i32 %defined, 7
  %negated = sub i32 0, %low
  %product = fmul $F %y, %sign
  %negative = fcmp olt $F %product, 0.0
  %signed = select i1 %negative, i32 %negated, i32 %low
  store i32 %signed, ptr %quotient
  ret $F %rest
}
