; The steps from which resolve.rs builds a math function's vector form. Each defines @this, and may
; call @next: the following step or, after the last, the library. It may also call @libmvec.exp2 and
; @libmvec.log2, with vectors of any length. $F is the vector type, $I that of its bits, and $M that of
; its mask. $D and $N have as many doubles and ints. template.rs lists the other words.
;
; libmvec computes each lane with an unusual argument by a scalar call. The first three steps keep
; from it those that are not so unusual in kernels.

;--- vanishing
; An exponential function, which is 0 or infinite beyond $LIMIT.
define $F @this($F %x) {
  %size = call $F @llvm.fabs($F %x)
  %beyond = fcmp ogt $F %size, splat ($REAL $LIMIT)
  %any = call i1 @llvm.vector.reduce.or($M %beyond)
  br i1 %any, label %mend, label %usual, !prof !{!"branch_weights", i32 1, i32 100}
usual:
  %direct = call $F @next($F %x)
  ret $F %direct
mend:
  %within = select $M %beyond, $F zeroinitializer, $F %x
  %value = call $F @next($F %within)
  %positive = fcmp ogt $F %x, zeroinitializer
  %extreme = select $M %positive, $F splat ($REAL $INFINITY), $F zeroinitializer
  %result = select $M %beyond, $F %extreme, $F %value
  ret $F %result
}

;--- positive
; A logarithm. LLVM may compute it ahead of the test that guards it.
define $F @this($F %x) {
  %outside = fcmp ole $F %x, zeroinitializer
  %within = select $M %outside, $F splat ($REAL 1.0), $F %x
  %value = call $F @next($F %within)
  %zero = fcmp oeq $F %x, zeroinitializer
  %extreme = select $M %zero, $F splat ($REAL 0xFFF0000000000000), $F splat ($REAL $NAN)
  %result = select $M %outside, $F %extreme, $F %value
  ret $F %result
}

;--- positive_base
; pow, from that of a base which is neither zero nor negative.
define $F @this($F %x, $F %y) {
  %size = call $F @llvm.fabs($F %x)
  %zero = fcmp oeq $F %x, zeroinitializer
  %base = select $M %zero, $F splat ($REAL 1.0), $F %size
  %value = call $F @next($F %base, $F %y)
  %outside = fcmp ole $F %x, zeroinitializer
  %any = call i1 @llvm.vector.reduce.or($M %outside)
  br i1 %any, label %mend, label %done
done:
  ret $F %value
mend:
  ; Zero to the power of zero is one, and to that of a NaN is a NaN.
  %one = fadd $F %y, splat ($REAL 1.0)
  %below = fcmp olt $F %y, zeroinitializer
  %above = fcmp ogt $F %y, zeroinitializer
  %large = select $M %below, $F splat ($REAL $INFINITY), $F %one
  %of_zero = select $M %above, $F zeroinitializer, $F %large
  %unsigned = select $M %zero, $F %of_zero, $F %value
  %whole = call $F @llvm.trunc($F %y)
  %half = fmul $F %whole, splat ($REAL 0.5)
  %whole_half = call $F @llvm.trunc($F %half)
  %uneven = fcmp one $F %half, %whole_half
  %integral = fcmp oeq $F %whole, %y
  %odd = and $M %integral, %uneven
  %signed = call $F @llvm.copysign($F %unsigned, $F %x)
  %number = select $M %odd, $F %signed, $F %unsigned
  %negative = fcmp olt $F %x, zeroinitializer
  %finite = fcmp one $F %size, splat ($REAL $INFINITY)
  %needs_integer = and $M %negative, %finite
  %checked = select $M %integral, $F %number, $F splat ($REAL $NAN)
  %result = select $M %needs_integer, $F %checked, $F %number
  ret $F %result
}

;--- small_exponent
; pow, for a normal base and a fraction y below 4. With x = m * 2^e, that is 2^(y * e) * 2^(y * log2(m)).
; The first product is exact, and the second is too small to magnify the logarithm's error by much.
; Whole exponents go to @next, since programs expect pow(10, 2) to be exactly 100.
define $F @this($F %x, $F %y) {
entry:
  ; m is between the roots of 1/2 and of 2.
  %least = bitcast $F splat ($REAL 0x3FE6A09E60000000) to $I
  %one = bitcast $F splat ($REAL 1.0) to $I
  %bits = bitcast $F %x to $I
  %offset = sub $I %one, %least
  %shifted = add $I %bits, %offset
  %biased = lshr $I %shifted, splat ($BITS $FRACTION)
  %upper = shl $I %biased, splat ($BITS $FRACTION)
  %lower = sub $I %shifted, %upper
  %m_bits = add $I %lower, %least
  %m = bitcast $I %m_bits to $F
  ; The last bit of this number is worth 1, so adding to it converts to an integer and back.
  %rounder = fmul $F splat ($REAL $WHOLE), splat ($REAL 3.0)
  %rounder_bits = bitcast $F %rounder to $I
  %biased_rounder = fadd $F %rounder, splat ($REAL $BIAS.0)
  %e_bits = or $I %rounder_bits, %biased
  %e_sum = bitcast $I %e_bits to $F
  %e = fsub $F %e_sum, %biased_rounder
  %n_sum = call $F @llvm.fma($F %y, $F %e, $F %biased_rounder)
  %minus_n = fsub $F %biased_rounder, %n_sum

  %y_size = call $F @llvm.fabs($F %y)
  %is_small = fcmp olt $F %y_size, splat ($REAL 4.0)
  %whole = call $F @llvm.trunc($F %y)
  %is_fraction = fcmp one $F %y, %whole
  %suits_y = and $M %is_small, %is_fraction
  ; e is beyond this for all that is not a positive normal number, and n where the result may not be.
  %e_size = call $F @llvm.fabs($F %e)
  %n_size = call $F @llvm.fabs($F %minus_n)
  %limit = fsub $F splat ($REAL $BIAS.0), splat ($REAL 4.0)
  %suits_e = fcmp olt $F %e_size, %limit
  %suits_n = fcmp olt $F %n_size, %limit
  %suits_x = and $M %suits_e, %suits_n
  %suits = and $M %suits_x, %suits_y
  %any = call i1 @llvm.vector.reduce.or($M %suits)
  br i1 %any, label %short, label %long
short:
  %logarithm = call $F @libmvec.log2($F %m)
  %rest = call $F @llvm.fma($F %y, $F %e, $F %minus_n)
  %power = call $F @llvm.fma($F %y, $F %logarithm, $F %rest)
  %near_one = call $F @libmvec.exp2($F %power)
  %n_bits = bitcast $F %n_sum to $I
  %scale_bits = shl $I %n_bits, splat ($BITS $FRACTION)
  %scale = bitcast $I %scale_bits to $F
  %value = fmul $F %near_one, %scale
  %all = call i1 @llvm.vector.reduce.and($M %suits)
  br i1 %all, label %done, label %long
done:
  ret $F %value
long:
  %suited = phi $F [ %value, %short ], [ zeroinitializer, %entry ]
  %other = call $F @next($F %x, $F %y)
  %result = select $M %suits, $F %suited, $F %other
  ret $F %result
}

;--- pow_by_exp2
; pow of a positive base, to the precision of a float. This is faster than libmvec's own.
define $F @this($F %x, $F %y) {
  %base = $TO_DOUBLE $F %x to $D
  %exponent = $TO_DOUBLE $F %y to $D
  %logarithm = call $D @libmvec.log2($D %base)
  %product = fmul $D %logarithm, %exponent
  %unit = fcmp oeq $D %base, splat (double 1.0)
  %zeroth = fcmp oeq $D %exponent, zeroinitializer
  %gives_one = or $M %unit, %zeroth
  %power = select $M %gives_one, $D zeroinitializer, $D %product
  %high = fcmp ogt $D %power, splat (double 200.0)
  %capped = select $M %high, $D splat (double 200.0), $D %power
  %low = fcmp olt $D %capped, splat (double -200.0)
  %within = select $M %low, $D splat (double -200.0), $D %capped
  %value = call $D @libmvec.exp2($D %within)
  %result = $FROM_DOUBLE $D %value to $F
  ret $F %result
}

;--- in_double
define $F @this($F %x) {
  %wide = fpext $F %x to $D
  %value = call $D @next($D %wide)
  %result = fptrunc $D %value to $F
  ret $F %result
}

;--- log_by_log2
; For floats. The two constants add up to log(2).
define $F @this($F %x) {
  %binary = call $F @libmvec.log2($F %x)
  %low = fmul $F %binary, splat (float 0x3E6EFA39E0000000)
  %result = call $F @llvm.fma($F %binary, $F splat (float 0x3FE62E42E0000000), $F %low)
  ret $F %result
}

;--- exp_by_exp2
; For doubles: exp(x) = exp2(t) * exp(r), with r = x - t * log(2). t keeps 32 bits and the first part
; of log(2) has 21, so their product is exact. t errs towards zero, so exp2 never overflows early.
define $F @this($F %x) {
  %ratio = fmul $F %x, splat (double 0x3FF7154765200000)
  %bits = bitcast $F %ratio to $I
  %upper = and $I %bits, splat (i64 -2097152)
  %t = bitcast $I %upper to $F
  %value = call $F @libmvec.exp2($F %t)
  %most = call $F @llvm.fmuladd($F %t, $F splat (double 0xBFE62E4200000000), $F %x)
  %r = call $F @llvm.fmuladd($F %t, $F splat (double 0xBE9FDF473DE6AF28), $F %most)
  %factor = call $F @llvm.fmuladd($F %r, $F splat (double 0.5), $F splat (double 1.0))
  %excess = fmul $F %r, %factor
  %result = call $F @llvm.fmuladd($F %value, $F %excess, $F %value)
  ret $F %result
}

;--- log1p_near_zero
; For doubles. Below 1 / 1024, six terms of the series are enough.
define $F @this($F %x) {
  %value = call $F @next($F %x)
  %from5 = call $F @llvm.fmuladd($F %x, $F splat (double 0xBFC5555555555555), $F splat (double 0.2))
  %from4 = call $F @llvm.fmuladd($F %x, $F %from5, $F splat (double -0.25))
  %from3 = call $F @llvm.fmuladd($F %x, $F %from4, $F splat (double 0x3FD5555555555555))
  %from2 = call $F @llvm.fmuladd($F %x, $F %from3, $F splat (double -0.5))
  %square = fmul $F %x, %x
  %series = call $F @llvm.fmuladd($F %square, $F %from2, $F %x)
  %size = call $F @llvm.fabs($F %x)
  %near = fcmp olt $F %size, splat (double 0.0009765625)
  %result = select $M %near, $F %series, $F %value
  ret $F %result
}

;--- refined_root
; One Newton step for cbrt. Zeros and infinities make it a NaN.
define $F @this($F %x) {
  %root = call $F @next($F %x)
  %square = fmul $F %root, %root
  %other = fdiv $F %x, %square
  %error = fsub $F %other, %root
  %refined = call $F @llvm.fmuladd($F %error, $F splat ($REAL 0x3FD5555560000000), $F %root)
  %failed = fcmp uno $F %refined, %refined
  %result = select $M %failed, $F %root, $F %refined
  ret $F %result
}

; The exact functions follow. Each leaves a vector with an unusual argument to @next, which calls the
; C library for each lane.

;--- fmod
; The rounded quotient is too large by at most one.
define $F @this($F %x, $F %y) {
  %a = call $F @llvm.fabs($F %x)
  %b = call $F @llvm.fabs($F %y)
  %ratio = fdiv $F %a, %b
  %whole = call $F @llvm.trunc($F %ratio)
  %minus = fneg $F %whole
  %rest = call $F @llvm.fma($F %minus, $F %b, $F %a)
  %over = fcmp olt $F %rest, zeroinitializer
  %back = fadd $F %rest, %b
  %size = select $M %over, $F %back, $F %rest
  %result = call $F @llvm.copysign($F %size, $F %x)
  %small = fcmp olt $F %ratio, splat ($REAL $WHOLE)
  %number = fcmp ord $F %rest, %rest
  %usual = and $M %small, %number
  %all = call i1 @llvm.vector.reduce.and($M %usual)
  br i1 %all, label %done, label %unusual
done:
  ret $F %result
unusual:
  %each = call $F @next($F %x, $F %y)
  ret $F %each
}

;--- remainder
; A rest below half of the divisor proves that the quotient was rounded the right way.
define $F @this($F %x, $F %y) {
  %a = call $F @llvm.fabs($F %x)
  %b = call $F @llvm.fabs($F %y)
  %ratio = fdiv $F %a, %b
  %whole = call $F @llvm.rint($F %ratio)
  %minus = fneg $F %whole
  %rest = call $F @llvm.fma($F %minus, $F %b, $F %a)
  %sign = call $F @llvm.copysign($F splat ($REAL 1.0), $F %x)
  %result = fmul $F %rest, %sign
  %twice = fadd $F %rest, %rest
  %size = call $F @llvm.fabs($F %twice)
  %usual = fcmp olt $F %size, %b
  %all = call i1 @llvm.vector.reduce.and($M %usual)
  br i1 %all, label %done, label %unusual
done:
  ret $F %result
unusual:
  %each = call $F @next($F %x, $F %y)
  ret $F %each
}

;--- ldexp
; One multiplication, if the power of two is a normal number.
define $F @this($F %x, $N %n) {
  %wide = $TO_BITS $N %n to $I
  %biased = add $I %wide, splat ($BITS $BIAS)
  %bits = shl $I %biased, splat ($BITS $FRACTION)
  %scale = bitcast $I %bits to $F
  %result = fmul $F %x, %scale
  %size = call $N @llvm.abs($N %n, i1 false)
  %usual = icmp ult $N %size, splat (i32 $BIAS)
  %all = call i1 @llvm.vector.reduce.and($M %usual)
  br i1 %all, label %done, label %unusual
done:
  ret $F %result
unusual:
  %each = call $F @next($F %x, $N %n)
  ret $F %each
}

;--- ilogb
define $N @this($F %x) {
  %size = call $F @llvm.fabs($F %x)
  %bits = bitcast $F %size to $I
  %field = lshr $I %bits, splat ($BITS $FRACTION)
  %biased = $FROM_BITS $I %field to $N
  %result = sub $N %biased, splat (i32 $BIAS)
  %normal = call $M @llvm.is.fpclass($F %x, i32 264)
  %all = call i1 @llvm.vector.reduce.and($M %normal)
  br i1 %all, label %done, label %unusual
done:
  ret $N %result
unusual:
  %each = call $N @next($F %x)
  ret $N %each
}

;--- logb
define $F @this($F %x) {
  %size = call $F @llvm.fabs($F %x)
  %bits = bitcast $F %size to $I
  %field = lshr $I %bits, splat ($BITS $FRACTION)
  %biased = $FROM_BITS $I %field to $N
  %exponent = sub $N %biased, splat (i32 $BIAS)
  %result = sitofp $N %exponent to $F
  %normal = call $M @llvm.is.fpclass($F %x, i32 264)
  %all = call i1 @llvm.vector.reduce.and($M %normal)
  br i1 %all, label %done, label %unusual
done:
  ret $F %result
unusual:
  %each = call $F @next($F %x)
  ret $F %each
}
