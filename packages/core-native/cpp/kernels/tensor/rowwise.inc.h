// The vector loops of rowwise.cc.

void normalise_row(const Norm& norm, const float* input, float* output) {
  const std::size_t width = norm.width;
  float mean = 0;
  if (norm.centred) {
    Floats sums = splat(0);
    for (std::size_t i = 0; i < width; i += kLanes) sums += load(input + i, width - i);
    mean = sum_of(sums) / width;
  }
  Floats squares = splat(0);
  std::size_t whole = 0;
  for (; whole + kLanes <= width; whole += kLanes) {
    const Floats deviation = load(input + whole) - splat(mean);
    squares = multiply_add(deviation, deviation, squares);
  }
  float total = sum_of(squares);
  for (std::size_t i = whole; i < width; ++i) total += (input[i] - mean) * (input[i] - mean);
  const Floats factor = splat(1 / std::sqrt(total / width + norm.epsilon));
  for (std::size_t i = 0; i < width; i += kLanes) {
    const std::size_t left = width - i;
    const Floats bias = norm.biases ? load(norm.biases + i, left) : splat(0);
    store(output + i, multiply_add((load(input + i, left) - splat(mean)) * factor, load(norm.gains + i, left), bias),
          left);
  }
}

void rotate_head(const float* input, const float* cosines, const float* sines, std::size_t half, float* output) {
  for (std::size_t i = 0; i < half; i += kLanes) {
    const std::size_t left = half - i;
    const Floats x = load(input + i, left), y = load(input + half + i, left);
    const Floats cosine = load(cosines + i, left), sine = load(sines + i, left);
    store(output + i, x * cosine - y * sine, left);
    store(output + half + i, y * cosine + x * sine, left);
  }
}
