//===- Page.cpp - The report's text and tables ----------------------------===//

#include "Report.h"
#include "Style.h"
#include "tune/Tuning/Plan/PrecisionSet.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tune::html {
namespace {

Markup number(const Markup &content) { return styled("td", "number", content); }
Markup row(const Markup &cells) { return {element("tr", cells), "\n"}; }

Markup table(const Markup &heads, const Markup &rows) {
  return styled(
      "div", "scroll",
      element("table", {element("thead", row(heads)), element("tbody", rows)}));
}

std::string decibels(double sqnr) {
  return sqnr == INFINITY ? "exact" : fixed(sqnr, 1);
}

Markup interval(const solver::Estimate &estimate, double factor, int decimals) {
  if (!std::isfinite(estimate.low) || !std::isfinite(estimate.high))
    return {};
  return element("small",
                 concat(" (", fixed(factor * estimate.low, decimals), " to ",
                        fixed(factor * estimate.high, decimals), ")"));
}

std::string describe(rt::Precision precision) {
  return precision == rt::Precision::F32
             ? "float"
             : std::string(tuning::describe(precision));
}

Markup card(const std::string &figure, const std::string &meaning) {
  return element("div", {element("b", figure), element("small", meaning)});
}

Markup layersCard(const Entry &entry) {
  std::map<rt::Precision, int64_t> counts;
  int64_t total = 0;
  for (const Layer &layer : entry.layers) {
    counts[layer.precision] += !layer.isConversion;
    total += !layer.isConversion;
  }
  std::string kinds;
  for (auto [precision, count] : counts)
    if (count != 0)
      kinds +=
          concat(kinds.empty() ? "" : ", ", count, " ", describe(precision));
  return card(concat(total, total == 1 ? " layer" : " layers"), kinds);
}

Markup renderCards(const Report &report) {
  const Entry &first = report.entries.front();
  Markup cards;
  if (first.milliseconds)
    cards +=
        card(rounded(*first.milliseconds) + " ms",
             report.entries.size() == 1 ? "measured time of a run"
                                        : "measured time of " + first.name);
  if (const Curve &curve = report.curve;
      curve.floatMilliseconds && curve.milliseconds > 0)
    cards +=
        card(fixed(*curve.floatMilliseconds / *curve.milliseconds, 2) + "×",
             "as fast as float, by the profile");
  std::vector<double> sqnrs;
  for (const Entry &entry : report.entries)
    for (const solver::Figures &output : entry.outputs) {
      sqnrs.push_back(output.sqnr.value);
      for (const solver::Figures &part : output.parts)
        sqnrs.push_back(part.sqnr.value);
    }
  std::optional<double> nats;
  for (const Entry &entry : report.entries)
    for (const solver::Figures &output : entry.outputs)
      if (output.klDivergence && report.curve.showsKl)
        nats = std::max(nats.value_or(0), output.klDivergence->value);
  if (nats)
    cards += card(rounded(*nats) + " nats", "KL divergence from float");
  if (!sqnrs.empty()) {
    double worst = std::ranges::min(sqnrs);
    cards += card(decibels(worst) + (worst == INFINITY ? "" : " dB"),
                  sqnrs.size() == 1 ? "SQNR against float"
                                    : "lowest SQNR against float");
  }
  return styled("div", "cards", {cards, layersCard(first)});
}

Markup renderCurve(const Report &report) {
  Markup heading = element("h2", "Speed against error");
  if (report.curve.points.empty())
    return {heading,
            element("p", "No plans were compared: that takes samples, timings "
                         "and a choice of precisions.")};
  return {
      heading,
      element("p", {"Each point is a plan, at the ",
                    report.curve.showsKl ? "KL divergence, in nats," : "SQNR",
                    " of its worst output "
                    "on the samples that steered the search. Filled points "
                    "were run; hollow ones are estimates.",
                    report.entries.size() == 1
                        ? ""
                        : " Times are summed over the entry points."}),
      styled("div", "scroll", drawCurve(report.curve))};
}

Markup outputRow(const solver::Figures &figures, bool isPart) {
  Markup divergence, agreement, accuracy, drop;
  if (const auto &nats = figures.klDivergence)
    divergence = {fixed(nats->value, 4), interval(*nats, 1, 4)};
  if (const auto &share = figures.top1Agreement)
    agreement = {fixed(100 * share->value, 2), interval(*share, 100, 2)};
  if (const auto &scores = figures.accuracy) {
    accuracy = concat(fixed(100 * scores->reference, 2), " → ",
                      fixed(100 * scores->actual, 2));
    drop = {fixed(100 * scores->drop.value, 2), interval(scores->drop, 100, 2)};
  }
  return row(
      {styled("td", isPart ? "name part" : "name", figures.name),
       number({decibels(figures.sqnr.value), interval(figures.sqnr, 1, 1)}),
       number(fixed(figures.cosine, 5)),
       number(rounded(figures.meanAbsoluteError)), number(divergence),
       number(agreement), number(accuracy), number(drop)});
}

Markup renderOutputs(const Entry &entry) {
  Markup heading = element("h2", "Error against float");
  if (entry.outputs.empty())
    return {heading, element("p", "No samples were run.")};
  Markup heads = element("th", "Output"), rows;
  for (const char *head :
       {"SQNR, dB", "Cosine", "Mean absolute error", "KL divergence, nats",
        "Top-1 agreement, %", "Accuracy, %", "Drop, points"})
    heads += styled("th", "number", head);
  for (const solver::Figures &output : entry.outputs) {
    rows += outputRow(output, /*isPart=*/false);
    for (const solver::Figures &part : output.parts)
      rows += outputRow(part, /*isPart=*/true);
  }
  return {heading,
          element("p", concat("On ", entry.samples,
                              entry.heldOut ? " held-out" : " calibration",
                              entry.samples == 1 ? " sample" : " samples",
                              ", with 95% intervals.")),
          table(heads, rows)};
}

class LayerTable {
public:
  explicit LayerTable(const Entry &entry) : entry(entry) {
    for (const Layer &layer : entry.layers) {
      slowest = std::max(slowest, layer.microseconds.value_or(0));
      for (const auto &[precision, sqnr] : layer.sensitivity)
        tried.insert(precision);
    }
  }

  Markup render() const {
    Markup heads{element("th", "Layer"),
                 element("th", "Op"),
                 element("th", "Precision"),
                 element("th", "Routine"),
                 styled("th", "number", "Time, µs"),
                 element("th", ""),
                 styled("th", "number", "Range")};
    for (const std::string &name : tried) {
      std::optional<rt::Precision> precision = rt::parsePrecision(name);
      heads += styled("th", "number",
                      {"Alone in", Markup::raw("<br>"),
                       precision ? describe(*precision) : name});
    }
    heads += element("th", "Why float");
    Markup rows;
    for (const Layer &layer : entry.layers)
      rows += renderRow(layer);
    return {element("h2", "Layers"),
            tried.empty()
                ? Markup()
                : element("p", "“Alone in” is the SQNR of the worst output, in "
                               "dB, if only this layer has that precision. The "
                               "lower it is, the more error the layer causes."),
            table(heads, rows)};
  }

private:
  Markup renderTime(const Layer &layer, const std::string &style) const {
    if (!layer.microseconds || slowest == 0)
      return {number(""), element("td", "")};
    std::string share = fixed(100 * *layer.microseconds / slowest, 1);
    return {number(fixed(*layer.microseconds, 1)),
            styled("td", "bars",
                   element("span",
                           {{"class", "bar " + style},
                            {"style", concat("width:", share, "%")}},
                           ""))};
  }

  static Markup renderRoutine(const Layer &layer) {
    if (layer.routine.empty())
      return element("td", element("small", "with the layer above"));
    // The precision has a column, and the parameters would crowd this one.
    std::string name = layer.routine.substr(0, layer.routine.find(' '));
    size_t slash = name.find('/');
    return element("td", Attributes{std::pair("title", layer.routine)},
                   slash == std::string::npos ? "default"
                                              : name.substr(slash + 1));
  }

  Markup renderRow(const Layer &layer) const {
    std::string style = layer.isConversion                      ? "conversion"
                        : layer.precision == rt::Precision::F32 ? "float"
                                                                : "integer";
    Markup cells{
        styled("td", "name", layer.name),
        element("td", layer.op),
        styled("td", style, describe(layer.precision)),
        renderRoutine(layer),
        renderTime(layer,
                   layer.isConversion && layer.leadsGroup ? "integer" : style),
        number(layer.range ? concat(rounded(layer.range->first), " to ",
                                    rounded(layer.range->second))
                           : "")};
    for (const std::string &precision : tried) {
      auto found = layer.sensitivity.find(precision);
      std::string text =
          found == layer.sensitivity.end() ? "" : decibels(found->second);
      cells +=
          number(precision == toString(layer.precision) ? element("b", text)
                                                        : Markup(text));
    }
    return row({cells, styled("td", "prose", layer.floatReason)});
  }

  const Entry &entry;
  double slowest = 0;
  std::set<std::string> tried;
};

Markup renderEntries(const Report &report) {
  Markup all;
  for (const Entry &entry : report.entries) {
    Markup content{renderOutputs(entry), LayerTable(entry).render()};
    if (report.entries.size() == 1)
      return content;
    std::string time = entry.milliseconds
                           ? concat(": ", rounded(*entry.milliseconds), " ms")
                           : "";
    Attributes state;
    if (&entry == &report.entries.front())
      state.emplace_back("open", "");
    all += element("details", state,
                   {element("summary", {"Entry ", entry.name, time}), content});
  }
  return all;
}

} // namespace

std::string renderPage(const Report &report) {
  std::string settings;
  for (const std::string &setting : report.settings)
    settings += concat(settings.empty() ? "" : " · ", setting);
  Markup head{
      Markup::raw("<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width\">\n"
                  "<meta name=\"generator\" content=\"tune-report 1\">\n"),
      element("title", {report.title, " - tune"}),
      element("style", Markup::raw(styleSheet))};
  Markup body{element("h1", report.title), element("p", settings),
              renderCards(report), renderCurve(report), renderEntries(report)};
  return concat("<!DOCTYPE html>\n<html lang=\"en\">",
                element("head", head).str(), "\n", element("body", body).str(),
                "</html>\n");
}

} // namespace tune::html
