#pragma once

// The stated limits on input (docs/problem-file.md). Each is far above real use.

#include <cstddef>

namespace retrodict::impl {

inline constexpr std::size_t kMaxProblemBytes = 64 << 20;
inline constexpr std::size_t kMaxDataBytes = 1 << 30;
inline constexpr std::size_t kMaxDataCells = 50'000'000;  ///< rows times columns
inline constexpr std::size_t kMaxDataColumns = 100'000;
inline constexpr std::size_t kMaxNesting = 200;  ///< of brackets, and of names defined by names
inline constexpr std::size_t kMaxFormulaBytes = 100'000;
inline constexpr std::size_t kMaxElements = 20'000'000;  ///< of one vector or matrix
inline constexpr std::size_t kMaxParameters = 200'000;
/// Of those that a method takes all at once, with a dense matrix of them.
inline constexpr std::size_t kMaxUnreducedParameters = 5'000;
inline constexpr std::size_t kMaxFieldElements = 2'000'000;
inline constexpr std::size_t kMaxFormedField = 4'472;  ///< its matrix has kMaxElements
inline constexpr std::size_t kMaxStates = 5'000;       ///< elements of an ODE's states
inline constexpr std::size_t kMaxCandidates = 1'000;

}  // namespace retrodict::impl
