# Comparisons, truth values and choices.

# expect: proved
rule greater_than_itself(x: f32[...P]) {
  x > x => full(P, False)
}

# expect: proved
rule less_than_itself(x: f32[...P]) {
  x < x => full(P, False)
}

# expect: proved
rule unequal_to_itself(x: f32[...P]) {
  x != x => full(P, False)
}

# expect: proved
rule at_least_itself(x: f32[...P]) {
  x >= x => full(P, True)
}

# expect: proved
rule at_most_itself(x: f32[...P]) {
  x <= x => full(P, True)
}

# expect: proved
rule equal_to_itself(x: f32[...P]) {
  x == x => full(P, True)
}

# expect: proved
rule maximum_exceeds_its_first_operand(x: f32[...P], y: f32[...P]) {
  maximum(x, y) > x => y > x
}

# expect: proved
rule maximum_exceeds_its_second_operand(x: f32[...P], y: f32[...P]) {
  maximum(x, y) > y => x > y
}

# expect: proved
rule two_upper_bounds(x: f32[...P], c: f32, d: f32) {
  (x < full(P, c)) & (full(P, d) > x) => x < minimum(full(P, c), full(P, d))
}

# expect: proved
rule or_true_on_right(p: bool[...P]) {
  p | full(P, True) => full(P, True)
}

# expect: proved
rule or_true_on_left(p: bool[...P]) {
  full(P, True) | p => full(P, True)
}

# expect: proved
rule or_false_on_right(p: bool[...P]) {
  p | full(P, False) => p
}

# expect: proved
rule or_false_on_left(p: bool[...P]) {
  full(P, False) | p => p
}

# expect: proved
rule and_true_on_right(p: bool[...P]) {
  p & full(P, True) => p
}

# expect: proved
rule and_true_on_left(p: bool[...P]) {
  full(P, True) & p => p
}

# expect: proved
rule and_false_on_right(p: bool[...P]) {
  p & full(P, False) => full(P, False)
}

# expect: proved
rule and_false_on_left(p: bool[...P]) {
  full(P, False) & p => full(P, False)
}

# expect: proved
rule complement_twice(p: bool[...P]) {
  ~(~p) => p
}

# expect: proved
rule choice_between_equals(p: bool[...P], x: f32[...P]) {
  where(p, x, x) => x
}

# expect: proved
rule choice_always_taken(x: f32[...P], y: f32[...P]) {
  where(full(P, True), x, y) => x
}

# expect: proved
rule choice_never_taken(x: f32[...P], y: f32[...P]) {
  where(full(P, False), x, y) => y
}

# expect: proved
rule choice_on_a_complement(p: bool[...P], x: f32[...P], y: f32[...P]) {
  where(~p, x, y) => where(p, y, x)
}
