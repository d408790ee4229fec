; The functions that std::complex calls. Each template defines @this, and leaves unusual arguments to
; @original. A complex number is returned as a $Z, and passed as $COMPLEX, which $UNPACK turns into
; %a and %b. template.rs lists the other words.

;--- cabs cabsf
declare $F @hypot$SUFFIX($F, $F)
define $F @this($COMPLEX) {
  $UNPACK
  %result = call $F @hypot$SUFFIX($F %a, $F %b)
  ret $F %result
}

;--- carg cargf
define $F @this($COMPLEX) {
  $UNPACK
  %result = call $F @llvm.atan2($F %b, $F %a)
  ret $F %result
}

;--- cexp cexpf
declare $Z @original($COMPLEX)
define $Z @this($COMPLEX) {
  $UNPACK
  %size = call $F @llvm.exp($F %a)
  %cosine = call $F @llvm.cos($F %b)
  %sine = call $F @llvm.sin($F %b)
  %x = fmul $F %size, %cosine
  %y = fmul $F %size, %sine
  %finite = call i1 @llvm.is.fpclass($F %x, i32 504)
  br i1 %finite, label %done, label %unusual, !prof !0
unusual:
  %z = call $Z @original($COMPLEX)
  %zx = extract$PART $Z %z, $AT 0
  %zy = extract$PART $Z %z, $AT 1
  br label %done
done:
  %real = phi $F [ %x, %0 ], [ %zx, %unusual ]
  %imaginary = phi $F [ %y, %0 ], [ %zy, %unusual ]
  %first = insert$PART $Z poison, $F %real, $AT 0
  %both = insert$PART $Z %first, $F %imaginary, $AT 1
  ret $Z %both
}
!0 = !{!"branch_weights", i32 2000, i32 1}

;--- __divdc3 __divsc3
; (a + bi) / (c + di) by Smith's method, in doubles. It needs no scaling for moderate numbers.
declare $Z @original($F, $F, $F, $F)
define internal i1 @this.moderate(double %x) alwaysinline {
  %size = call double @llvm.fabs(double %x)
  %above = fcmp ogt double %size, 1.0e-75
  %below = fcmp olt double %size, 1.0e75
  %between = and i1 %above, %below
  %zero = fcmp oeq double %x, 0.0
  %result = or i1 %between, %zero
  ret i1 %result
}
define $Z @this($F %given_a, $F %given_b, $F %given_c, $F %given_d) {
  %a = $TO_DOUBLE $F %given_a to double
  %b = $TO_DOUBLE $F %given_b to double
  %c = $TO_DOUBLE $F %given_c to double
  %d = $TO_DOUBLE $F %given_d to double
  %size_c = call double @llvm.fabs(double %c)
  %size_d = call double @llvm.fabs(double %d)
  %steep = fcmp olt double %size_c, %size_d
  %major = select i1 %steep, double %d, double %c
  %minor = select i1 %steep, double %c, double %d
  %ratio = fdiv double %minor, %major
  %divisor = call double @llvm.fmuladd(double %minor, double %ratio, double %major)
  %p = select i1 %steep, double 1.0, double %ratio
  %q = select i1 %steep, double %ratio, double 1.0
  %aq = fmul double %a, %q
  %bp = fmul double %b, %p
  %bq = fmul double %b, %q
  %ap = fmul double %a, %p
  %sum = fadd double %aq, %bp
  %difference = fsub double %bq, %ap
  %wide_x = fdiv double %sum, %divisor
  %wide_y = fdiv double %difference, %divisor
  %x = $FROM_DOUBLE double %wide_x to $F
  %y = $FROM_DOUBLE double %wide_y to $F
  %fits_a = call i1 @this.moderate(double %a)
  %fits_b = call i1 @this.moderate(double %b)
  %fits_c = call i1 @this.moderate(double %c)
  %fits_d = call i1 @this.moderate(double %d)
  %fits_top = and i1 %fits_a, %fits_b
  %fits_bottom = and i1 %fits_c, %fits_d
  %fits = and i1 %fits_top, %fits_bottom
  %divides = fcmp one double %major, 0.0
  %usual = and i1 %fits, %divides
  br i1 %usual, label %done, label %unusual, !prof !0
unusual:
  %z = call $Z @original($F %given_a, $F %given_b, $F %given_c, $F %given_d)
  %zx = extract$PART $Z %z, $AT 0
  %zy = extract$PART $Z %z, $AT 1
  br label %done
done:
  %real = phi $F [ %x, %0 ], [ %zx, %unusual ]
  %imaginary = phi $F [ %y, %0 ], [ %zy, %unusual ]
  %first = insert$PART $Z poison, $F %real, $AT 0
  %both = insert$PART $Z %first, $F %imaginary, $AT 1
  ret $Z %both
}
!0 = !{!"branch_weights", i32 2000, i32 1}
