; The laws of integers that the prover's lemmas and digits are instances of. proofs.md says where each is used.
; Each block denies its law, and must be unsat.

(declare-const x Int) (declare-const y Int) (declare-const a Int) (declare-const b Int) (declare-const k Int)
(declare-const q Int) (declare-const r Int) (declare-const p Int) (declare-const s Int)

; `n // d` is `quotient` and `n % d` is `rest`, for a positive `d`.
(define-fun divides ((n Int) (d Int) (quotient Int) (rest Int)) Bool
  (and (= n (+ (* quotient d) rest)) (<= 0 rest) (< rest d)))

(echo "product-sign")
(push)
(assert (not (=> (and (>= a 0) (>= b 0)) (>= (* a b) 0))))
(check-sat)
(pop)

(echo "product-congruence")
(push)
(assert (not (=> (= a b) (= (* a x) (* b x)))))
(check-sat)
(pop)

(echo "extremum-bound")
(push)
(assert (= r (ite (<= a b) a b)))
(assert (= s (ite (>= a b) a b)))
(assert (not (and (<= r a) (<= r b) (or (= r a) (= r b)) (>= s a) (>= s b) (or (= s a) (= s b)))))
(check-sat)
(pop)

(echo "remainder-range")
(push)
(assert (>= a 1))
(assert (not (divides x a (div x a) (mod x a))))
(check-sat)
(pop)

(echo "quotient-bound")
(push)
(assert (divides x a q r))
(assert (= p (- q k)))
(assert (not (= (>= p 0) (>= (+ (* p a) r) 0))))
(check-sat)
(pop)

(echo "division-unique")
(push)
(assert (and (divides x a q r) (divides x a p s)))
(assert (not (and (= q p) (= r s))))
(check-sat)
(pop)

; By division-unique, each law below needs only to exhibit a quotient and a remainder.

(echo "division-shift")
(push)
(assert (divides x a q r))
(assert (not (divides (+ (* k a) x) a (+ k q) r)))
(check-sat)
(pop)

(echo "division-flip")
(push)
(assert (divides x a q r))
(assert (not (divides (- (- x) 1) a (- (- q) 1) (- a 1 r))))
(check-sat)
(pop)

(echo "division-scale")
(push)
(assert (and (divides y b q r) (<= 0 s) (< s a)))
(assert (not (divides (+ (* y a) s) (* a b) q (+ (* r a) s))))
(check-sat)
(pop)

(echo "quotient-of-quotient")
(push)
(assert (and (divides x a q r) (divides q b p s)))
(assert (not (divides x (* a b) p (+ (* s a) r))))
(check-sat)
(pop)

; With `x % (a*b)` written as `s*a + r`, as the law above gives it, its digits are `s` and `r`.
(echo "digits-of-remainder")
(push)
(assert (and (divides x a q r) (divides q b p s)))
(assert (not (divides (- x (* p a b)) a s r)))
(check-sat)
(pop)
