// Porter's stemmer (1980), with the departures that NLTK makes by default, as rouge-score and NLTK's METEOR use it.
#pragma once

#include <span>

#include "kernels/text/text.h"

namespace steerbeam::text {

// Stems a lower-case word in place, which a stem's length allows, and returns the stem.
Token porter_stem(std::span<char32_t> word);

}  // namespace steerbeam::text
