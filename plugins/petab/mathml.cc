// libSBML's formulas in the operations of PEtab's own.

#include "mathml.h"

#include <algorithm>
#include <numbers>

#include "core/limits.h"

namespace retrodict::impl::petab {
namespace {

/// The operations that MathML calls otherwise; the rest keep their names.
std::string operation_of(const ASTNode& node) {
  static const std::map<ASTNodeType_t, std::string> kNames{{AST_PLUS, "+"},
                                                           {AST_MINUS, "-"},
                                                           {AST_TIMES, "*"},
                                                           {AST_DIVIDE, "/"},
                                                           {AST_POWER, "pow"},
                                                           {AST_FUNCTION_POWER, "pow"},
                                                           {AST_LOGICAL_AND, "&&"},
                                                           {AST_LOGICAL_OR, "||"},
                                                           {AST_LOGICAL_NOT, "!"},
                                                           {AST_RELATIONAL_EQ, "=="},
                                                           {AST_RELATIONAL_NEQ, "!="},
                                                           {AST_RELATIONAL_LT, "<"},
                                                           {AST_RELATIONAL_GT, ">"},
                                                           {AST_RELATIONAL_LEQ, "<="},
                                                           {AST_RELATIONAL_GEQ, ">="},
                                                           {AST_FUNCTION_RATE_OF, "rateOf"}};
  if (const auto found = kNames.find(node.getType()); found != kNames.end()) return found->second;
  return node.getName() != nullptr ? node.getName() : "";
}

std::optional<double> constant_of(const ASTNode& node) {
  constexpr double kAvogadro = 6.02214179e23;  // as SBML level 3 fixes it
  if (node.isInteger()) return static_cast<double>(node.getInteger());
  if (node.isReal()) return node.getReal();
  const bool is_empty = node.getNumChildren() == 0;
  switch (node.getType()) {
    case AST_NAME_AVOGADRO:
      return kAvogadro;
    case AST_CONSTANT_E:
      return std::numbers::e;
    case AST_CONSTANT_PI:
      return std::numbers::pi;
    case AST_CONSTANT_TRUE:
      return 1;
    case AST_CONSTANT_FALSE:
      return 0;
    case AST_TIMES:
    case AST_LOGICAL_AND:
      return is_empty ? std::optional(1.0) : std::nullopt;
    case AST_PLUS:
    case AST_LOGICAL_OR:
    case AST_LOGICAL_XOR:
      return is_empty ? std::optional(0.0) : std::nullopt;
    default:
      return std::nullopt;
  }
}

/// libSBML turns a long sum or product into a chain of pairs, which is made flat again.
std::vector<const ASTNode*> operands_of(const ASTNode& node) {
  const bool chains = node.getType() == AST_PLUS || node.getType() == AST_TIMES;
  std::vector<const ASTNode*> operands;
  for (const ASTNode* link = &node; link != nullptr;) {
    const ASTNode* first = link->getChild(0);
    const bool goes_on = chains && first != nullptr && first->getType() == node.getType();
    for (unsigned k = link->getNumChildren(); k-- > (goes_on ? 1 : 0);)
      operands.push_back(link->getChild(k));
    link = goes_on ? first : nullptr;
  }
  std::ranges::reverse(operands);
  return operands;
}

/// Where MathML's operands stand otherwise than PEtab's.
Math rearranged(const ASTNode& node, Math math) {
  std::vector<Math>& operands = math.operands;
  if (node.getType() == AST_FUNCTION_LOG && operands.size() == 1) math.word = "log10";
  if (node.getType() == AST_FUNCTION_LOG) std::ranges::reverse(operands);
  if (node.getType() == AST_FUNCTION_ROOT && operands.size() == 1) math.word = "sqrt";
  if (node.getType() == AST_FUNCTION_ROOT && operands.size() == 2) {
    std::swap(operands[0], operands[1]);
    operands[1] = operation_on("/", {number_at(1, math.place), operands[1]});
    math.word = "pow";
  }
  if (!node.isRelational() || operands.size() <= 2) return math;
  std::vector<Math> links;
  for (size_t k = 1; k < operands.size(); ++k) {
    if (k > 1 && !operands[k - 1].operands.empty())
      throw Refusal(math.place, "a formula amid a chain of comparisons is not supported");
    links.push_back(operation_on(math.word, {operands[k - 1], operands[k]}));
  }
  return operation_on("&&", std::move(links));
}

Math convert(const ASTNode& node, const SourceLocation& place, const Renames& renames,
             size_t depth) {
  if (depth > kMaxNesting) throw Refusal(place, "the formula is nested too deep");
  if (const std::optional<double> number = constant_of(node)) return number_at(*number, place);
  const ASTNodeType_t type = node.getType();
  if (type == AST_NAME_TIME) return {.kind = Math::Kind::time, .place = place};
  if (type == AST_FUNCTION_DELAY) throw Refusal(place, "SBML's delay function is not supported");
  Math math{.kind = type == AST_FUNCTION ? Math::Kind::function : Math::Kind::operation,
            .place = place,
            .word = operation_of(node)};
  if (type == AST_NAME)
    return name_at(renames.contains(math.word) ? renames.at(math.word) : math.word, place);
  if (type == AST_LAMBDA || type > AST_LOGICAL_IMPLIES)
    throw Refusal(place, "the MathML element '" + math.word + "' is not supported here");
  for (const ASTNode* operand : operands_of(node))
    math.operands.push_back(convert(*operand, place, renames, depth + 1));
  return rearranged(node, std::move(math));
}

}  // namespace

Math from_mathml(const ASTNode* node, const SourceLocation& place, const Renames& renames) {
  if (node == nullptr) throw Refusal(place, "this element has no formula");
  return convert(*node, place, renames, 0);
}

Math number_at(double number, const SourceLocation& place) {
  return {.place = place, .number = number};
}

Math name_at(const std::string& name, const SourceLocation& place) {
  return {.kind = Math::Kind::name, .place = place, .word = name};
}

Math operation_on(const std::string& operation, std::vector<Math> operands) {
  Math math{.kind = Math::Kind::operation, .place = operands.front().place, .word = operation};
  math.operands = std::move(operands);
  return math;
}

}  // namespace retrodict::impl::petab
