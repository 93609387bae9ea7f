// The activation functions, each to about 1e-6.

inline Floats sigmoid(Floats x) { return splat(1) / (splat(1) + exponential(min(splat(60), -x))); }

// x times the normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
inline Floats gelu(Floats x) {
  const Floats size = min(magnitude(x), splat(10));
  const Floats t = splat(1) / multiply_add(size, splat(0.2316419f), splat(1));
  Floats series = splat(0.530702714f);
  series = multiply_add(series, t, splat(-0.726576013f));
  series = multiply_add(series, t, splat(0.710706870f));
  series = multiply_add(series, t, splat(-0.142248368f));
  series = multiply_add(series, t, splat(0.127414796f));
  const Floats tail = series * t * exponential(size * size * splat(-0.5f));
  return max(splat(0), x) - size * tail;
}

template <std::size_t kCount>
[[gnu::always_inline]] inline void activate(Activation activation, Floats (&values)[kCount]) {
  switch (activation) {
    case Activation::kNone:
      break;
    case Activation::kRelu:
      for (Floats& x : values) x = max(splat(0), x);
      break;
    case Activation::kGelu:
      for (Floats& x : values) x = gelu(x);
      break;
    case Activation::kGeluTanh:
      for (Floats& x : values) x *= sigmoid(x * multiply_add(x * x, splat(0.0713548163f), splat(1.59576912f)));
      break;
    case Activation::kGeluSigmoid:
      for (Floats& x : values) x *= sigmoid(x * splat(1.702f));
      break;
    case Activation::kSilu:
      for (Floats& x : values) x *= sigmoid(x);
      break;
    case Activation::kTanh:
      for (Floats& x : values) x = multiply_add(sigmoid(x + x), splat(2), splat(-1));
      break;
  }
}
