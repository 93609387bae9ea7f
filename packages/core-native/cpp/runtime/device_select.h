// Answers queries about logits that stay on a device. A graph there applies the edits and sends back each row's totals
// and its best few tokens, from which the select kernel finishes the answer.
#pragma once

#include "kernels/search/query.h"
#include "runtime/device_session.h"

namespace steerbeam {

// `graph` is the one that decoding/src/runtime/backends/cuda/select.ts writes. logits: [rows, vocabulary].
std::vector<Answer> select_on_device(ort::DeviceSession& graph, ort::Binding logits, std::span<const Query> queries,
                                     ort::Traffic& traffic);

}  // namespace steerbeam
