#include "report/asymptotics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/chart.h"
#include "report/json.h"
#include "report/page.h"
#include "report/report.h"
#include "report/screen.h"
#include "report/staged_file.h"

namespace retrodict::impl {
namespace {

using LimitRoute = Asymptotics::Route;

constexpr int kAsymptoticsFormat = 1;
constexpr double kGaussianEnough = 0.1;
constexpr double kExactlyGaussian = 1e-6;

const std::string& route_name(const LimitRoute& route) {
  return growth_route_names()[static_cast<size_t>(route.kind)];
}

/// The modes that still hold mass at the end of every route.
size_t lasting_modes(const Asymptotics& study) {
  std::optional<size_t> fewest;
  for (const LimitRoute& route : study.routes) {
    if (route.steps.empty()) continue;
    fewest = std::min(fewest.value_or(route.steps.back().modes), route.steps.back().modes);
  }
  return fewest.value_or(0);
}

bool theorem_applies(const Asymptotics& study) {
  return study.undetermined.empty() && lasting_modes(study) < 2;
}

std::vector<std::string> limit_obstacles(const Asymptotics& study) {
  std::vector<std::string> obstacles;
  obstacles.reserve(study.undetermined.size() + 1);
  for (const std::string& text : study.undetermined) {
    obstacles.push_back(
        fmt::format("The Fisher information is singular: {}. However many data "
                    "there are, the prior decides that direction.",
                    text));
  }
  if (const size_t modes = lasting_modes(study); modes > 1) {
    obstacles.push_back(fmt::format(
        "There are several optima: {} modes fit the data equally well, and each keeps its share of "
        "the mass as the data grow. One Gaussian can cover only one of them.",
        modes));
  }
  return obstacles;
}

/// The N from which the distance stays small, interpolated on log scales; NaN if it never does.
double enough_information(const LimitRoute& route) {
  const auto& steps = route.steps;
  size_t first = steps.size();
  while (first > 0 && steps[first - 1].distance.value < kGaussianEnough) --first;
  if (first == steps.size()) return kNaN;
  if (first == 0) return 1;
  const Asymptotics::Step& before = steps[first - 1];
  const double share = std::log(before.distance.value / kGaussianEnough) /
                       std::log(before.distance.value / steps[first].distance.value);
  return std::ceil(before.size * std::pow(1.0 * steps[first].size / before.size, share));
}

std::string limit_headline(const Asymptotics& study) {
  if (!theorem_applies(study)) return "The Gaussian limit does not apply to this problem.";
  if (study.routes.empty() || study.routes.back().steps.empty()) return "Nothing was measured.";
  const double enough = enough_information(study.routes.back());
  if (std::isnan(enough)) {
    return fmt::format("A Gaussian is not yet enough with {} times the data.",
                       count_text(study.routes.back().steps.back().size));
  }
  if (enough == 1) return "A Gaussian is enough for an experiment of this size.";
  return fmt::format("A Gaussian is enough from about {} times the data.", number_text(enough, 2));
}

std::string limit_detail(const Asymptotics& study) {
  std::vector<std::string> values;
  values.reserve(study.names.size());
  for (size_t i = 0; i < study.names.size(); ++i) {
    values.push_back(fmt::format("{} = {}", study.names[i], number_text(study.truth[i], 4)));
  }
  return fmt::format(
      "The distance is the total variation between the posterior and {}; under {} counts as "
      "enough. "
      "For the real data it is {}. The data below are drawn under “{}” at {}.",
      study.undetermined.empty() ? "N(maximum-likelihood estimate, inverse Fisher information)"
                                 : "the Gaussian at its highest mode",
      kGaussianEnough, number_text(study.distance_now, 2), study.candidate, listed(values, 6));
}

std::string route_heading(const LimitRoute& route) {
  constexpr std::array kHeadings{"Noise scaled by γ", "N repeats, with Gaussian noise",
                                 "N independent sets of observations"};
  return kHeadings.at(static_cast<size_t>(route.kind));
}

std::string rate_sentence(const LimitRoute& route) {
  if (std::isnan(route.rate) || route.steps.back().distance.value < kExactlyGaussian) return "";
  if (route.kind == LimitRoute::Kind::noise) {
    return fmt::format("At the end the distance goes as γ^{:.2f}; the theorem's rate is γ^1.",
                       -2 * route.rate);
  }
  return fmt::format("At the end the distance goes as N^{:.2f}; the theorem's rate is N^-0.5.",
                     route.rate);
}

TextTable step_table(const LimitRoute& route) {
  const bool noise = route.kind == LimitRoute::Kind::noise;
  TextTable table{{noise ? "γ" : "N", "distance", "modes"}, {}, {}};
  for (const Asymptotics::Step& step : route.steps) {
    table.rows.push_back({noise ? number_text(1 / std::sqrt(step.size)) : count_text(step.size),
                          estimate_text(step.distance), count_text(step.modes)});
  }
  return table;
}

std::vector<Figure> limit_figures(const Asymptotics& study) {
  Chart chart{.x = {"information, in experiments like this one: N, or 1/γ²", true},
              .y = {"distance", true}};
  for (const LimitRoute& route : study.routes) {
    if (route.steps.empty()) continue;
    Chart::Line line{.label = route_heading(route), .dots = true};
    for (const Asymptotics::Step& step : route.steps) {
      line.x.push_back(step.size);
      line.y.push_back(std::max(step.distance.value, kExactlyGaussian));
      line.errors.push_back(step.distance.error);
    }
    chart.lines.push_back(std::move(line));
  }
  if (chart.lines.empty()) return {};
  if (theorem_applies(study)) {
    const double x = chart.lines.back().x.back();
    const double y = chart.lines.back().y.back();
    const double from = std::max(1.0, x * y * y);
    chart.lines.push_back({.label = "the theorem's rate",
                           .x = {from, x},
                           .y = {y * std::sqrt(x / from), y},
                           .dashed = true});
  }
  return {chart_figure("limit",
                       "The posterior's distance from a Gaussian as the data grow. Bars reach one "
                       "standard error over the data sets.",
                       {chart})};
}

Json route_json(const LimitRoute& route) {
  Json steps = Json::array();
  for (const Asymptotics::Step& step : route.steps) {
    Json one{{"n", step.size}};
    if (route.kind == LimitRoute::Kind::noise) one["gamma"] = 1 / std::sqrt(step.size);
    one["distance"] = step.distance.value;
    one["distance_se"] = step.distance.error;
    one["modes"] = step.modes;
    steps.push_back(std::move(one));
  }
  return {{"rate", route.rate}, {"enough", enough_information(route)}, {"steps", std::move(steps)}};
}

}  // namespace

const std::vector<std::string>& growth_route_names() {
  static const std::vector<std::string> kNames{"noise", "repeats", "observations"};
  return kNames;
}

std::string asymptotics_text(const Asymptotics& study, bool colour) {
  Screen screen(colour);
  screen.line(study.title, Ink::faint);
  screen.line(limit_headline(study), Ink::bold);
  for (const std::string& obstacle : limit_obstacles(study)) screen.line(obstacle);
  screen.gap();
  screen.line(limit_detail(study));
  for (const LimitRoute& route : study.routes) {
    screen.table(route_heading(route), step_table(route));
    screen.line(rate_sentence(route));
  }
  screen.warnings(study.warnings);
  return screen.text();
}

std::string asymptotics_json(const Asymptotics& study) {
  Json json{{"format", kAsymptoticsFormat},
            {"seed", study.seed},
            {"reliable", study.warnings.empty()},
            {"warnings", Json::array()},
            {"evaluations", study.evaluations},
            {"candidate", study.candidate},
            {"truth", Json::object()},
            {"applies", theorem_applies(study)},
            {"obstacles", limit_obstacles(study)},
            {"distance", study.distance_now},
            {"routes", Json::object()}};
  for (const Warning& warning : study.warnings) {
    json["warnings"].push_back({{"code", warning.code}, {"message", warning.message}});
  }
  for (size_t i = 0; i < study.names.size(); ++i) json["truth"][study.names[i]] = study.truth[i];
  for (const LimitRoute& route : study.routes)
    json["routes"][route_name(route)] = route_json(route);
  return json_text(json);
}

void write_asymptotics(const std::filesystem::path& folder, const Asymptotics& study) {
  Page page(study.title.empty() ? "The Gaussian limit" : study.title);
  page.lead(limit_headline(study), limit_detail(study));
  for (const Warning& warning : study.warnings) {
    page.callout(Page::Tone::bad, "Not to be relied on", {warning.message});
  }
  if (!theorem_applies(study)) page.callout(Page::Tone::caution, "Why not", limit_obstacles(study));
  page.figures(limit_figures(study));
  for (const LimitRoute& route : study.routes) {
    page.section(route_heading(route));
    page.table(rate_sentence(route), step_table(route));
  }
  check_results_folder(folder);
  std::filesystem::create_directories(folder);
  StagedFile file(folder / "asymptotics.html");
  file.write(std::move(page).finish());
  file.commit();
}

}  // namespace retrodict::impl
