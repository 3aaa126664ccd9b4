# Steps that change nothing, or that undo each other. They often stand between a transposition and its product.

rule times_one(x: f32[...P]) {
  x * 1 => x
}

rule over_one(x: f32[...P]) {
  x / 1 => x
}

rule negated_twice(x: f32[...P]) {
  -(-x) => x
}

rule relu_twice(x: f32[...P]) {
  relu(relu(x)) => relu(x)
}
