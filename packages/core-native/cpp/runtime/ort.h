// ONNX Runtime, loaded at run time so that the addon works without it, behind owning types and exceptions.
#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/ort_api.h"

namespace steerbeam::ort {

// Loads the library, once for the process. Call it before anything else here.
void load(const std::string& path);
const Api& api();

// Throws std::runtime_error for a status that is not null, or std::bad_alloc if it says that memory ran out.
void check(OrtStatus* status);

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Calls an entry whose last argument receives a new object.
template <typename T, typename Create, typename... Arguments>
Owned<T> create(void (*release)(T*), Create entry, Arguments... arguments) {
  T* object = nullptr;
  check(entry(arguments..., &object));
  return {object, release};
}

// With a `profile_prefix`, ONNX Runtime's profiler times each node, and writes a trace when the session ends.
Owned<OrtSessionOptions> session_options(std::size_t threads, const std::string& profile_prefix);
Owned<OrtSession> create_session(std::span<const std::uint8_t> graph, const OrtSessionOptions* options);
Owned<OrtSession> create_session(const std::string& path, const OrtSessionOptions* options);

// A tensor of one axis has a width of 1.
template <typename T>
struct Matrix {
  T* data = nullptr;
  std::size_t rows = 0;
  std::size_t width = 0;

  std::span<T> values() const { return {data, rows * width}; }
  // Throws std::invalid_argument for rows that it lacks.
  std::span<T> slice(std::size_t first, std::size_t count = 1) const {
    if (first + count > rows) throw std::invalid_argument("A tensor has too few rows.");
    return {data + first * width, count * width};
  }
};

// For floats and 32-bit integers. Throws std::invalid_argument for another type, or more than two axes.
template <typename T>
Matrix<T> view(const OrtValue* value);

struct Input {
  const char* name;
  std::span<const std::int32_t> values;
};

// Runs a graph on the calling thread alone: the operators have threads of their own.
class Session {
 public:
  // `operators` must outlive the session.
  Session(std::span<const std::uint8_t> graph, OrtCustomOpDomain* operators, const std::string& profile_prefix);

  std::vector<Owned<OrtValue>> run(std::span<const Input> inputs, std::span<const char* const> outputs);

 private:
  Owned<OrtMemoryInfo> memory_;
  Owned<OrtSession> session_;
};

}  // namespace steerbeam::ort
