#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "lab/reports/html.h"

namespace freshet::lab {
namespace {

constexpr int kBarRow = 22;
constexpr int kBarTop = 28;

std::string bar_panel(const std::vector<LoadResult>& load, Metric metric, int left, int width) {
  const MetricInfo& info = info_of(metric);
  double most = info.unit == MetricInfo::Unit::share ? 1 : 0;
  for (const LoadResult& row : load) most = std::max(most, row.spread.most[metric]);
  // The rest of the width is for the figure.
  const double scale = most == 0 ? 0 : (width - 76) / most;
  std::string svg = fmt::format(
      R"svg(<g transform="translate({} 0)"><text class="caption" y="14">{}</text><path class="axis" d="M0 {}v{}"/>)svg",
      left, info.label, kBarTop - 3, kBarRow * std::ssize(load));
  int y = kBarTop;
  for (const LoadResult& row : load) {
    const Spread& spread = row.spread;
    svg += fmt::format(R"(<g><title>{0}: {1}</title><rect class="bar" y="{2}" width="{3:.1f}" height="15"/>)"
                       R"(<path class="whisker" d="M{4:.1f} {5}.5H{6:.1f}"/><text x="{7:.1f}" y="{8}">{9}</text></g>)",
                       row.strategy->name, spread.format(metric), y, scale * spread.median[metric],
                       scale * spread.least[metric], y + 7, scale * spread.most[metric],
                       scale * spread.most[metric] + 5, y + 12, info.format(spread.median[metric]));
    y += kBarRow;
  }
  return svg + "</g>";
}

/// The least of 1, 2 or 5 times a power of ten that is not below `value`.
double round_step(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * power >= value) return factor * power;
  }
  return 10 * power;
}

/// Where a sweep's figures go in its picture.
struct Plot {
  static constexpr int kTicks = 5;

  static double x_of(double hit_rate) { return 70 + 420 * hit_rate; }
  double y_of(double value) const { return 290 - 255 * value / (kTicks * step); }

  std::string axes(const MetricInfo& info) const {
    std::string svg = fmt::format(R"(<text class="caption" y="14">{} against hit rate</text>)", info.label);
    for (int tick = 0; tick <= kTicks; ++tick) {
      svg += fmt::format(R"(<path class="axis" d="M{0} {1:.1f}H{2}"/><text class="end" x="{3}" y="{4:.1f}">{5}</text>)"
                         R"(<text class="middle" x="{6:.1f}" y="310">{7}%</text>)",
                         x_of(0), y_of(tick * step), x_of(1), x_of(0) - 8, y_of(tick * step) + 4,
                         info.format(tick * step), x_of(1.0 * tick / kTicks), 100 * tick / kTicks);
    }
    return svg;
  }

  double step = 1;
};

}  // namespace

std::string bar_charts(const std::vector<LoadResult>& load, const std::vector<Metric>& metrics) {
  constexpr int kWhole = 1040;
  constexpr int kLabels = 150;
  std::string svg =
      fmt::format(R"(<svg class="bars" viewBox="0 0 {} {}" role="img"><title>Medians and ranges under {}</title>)",
                  kWhole, kBarTop + kBarRow * std::ssize(load), load.at(0).workload->name);
  int y = kBarTop + 12;
  for (const LoadResult& row : load) {
    svg += fmt::format(R"(<text class="end" x="{}" y="{}">{}</text>)", kLabels - 10, y, row.strategy->name);
    y += kBarRow;
  }
  const int width = (kWhole - kLabels) / static_cast<int>(metrics.size());
  int left = kLabels;
  for (const Metric metric : metrics) {
    svg += bar_panel(load, metric, left, width);
    left += width;
  }
  return svg + "</svg>";
}

std::string sweep_chart(const std::vector<SweepResult>& sweep, Metric metric) {
  const MetricInfo& info = info_of(metric);
  double most = Plot::kTicks;
  for (const SweepResult& point : sweep) most = std::max(most, point.figures[metric]);
  const Plot plot{round_step(most / Plot::kTicks)};
  std::string svg =
      fmt::format(R"(<figure><svg class="plot" viewBox="0 0 520 320" role="img"><title>{} against hit rate</title>{})",
                  info.label, plot.axes(info));
  std::string legend;
  int series = 0;
  for (auto point = sweep.begin(); point != sweep.end(); ++series) {
    const StrategyInfo* strategy = point->strategy;
    std::string line;
    std::string marks;
    for (; point != sweep.end() && point->strategy == strategy; ++point) {
      const double x = Plot::x_of(point->figures[Metric::hit_rate]);
      const double y = plot.y_of(point->figures[metric]);
      const std::string ttl = format_duration(point->ttl);
      line += fmt::format("{:.1f},{:.1f} ", x, y);
      marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4"><title>{}, TTL {}: {}</title></circle>)", x, y,
                           strategy->name, ttl, info.format(point->figures[metric]));
      // Those along the floor would be written over each other.
      if (y < plot.y_of(0) - 12)
        marks += fmt::format(R"(<text x="{:.1f}" y="{:.1f}">TTL {}</text>)", x + 8, y + 8, ttl);
    }
    // Steps of the golden angle keep any number of hues apart.
    const int hue = (30 + 137 * series) % 360;
    svg += fmt::format(R"(<g class="series" style="--hue:{}"><polyline points="{}"/>{}</g>)", hue, line, marks);
    legend += fmt::format(R"(<span class="series" style="--hue:{}">{}</span> )", hue, strategy->name);
  }
  return fmt::format("{}</svg><figcaption>{}</figcaption></figure>", svg, legend);
}

}  // namespace freshet::lab
