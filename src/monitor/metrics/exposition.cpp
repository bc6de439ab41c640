#include "monitor/metrics/exposition.h"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <iterator>

namespace freshet::monitor {

Exposition& Exposition::counter(std::string_view name, std::string_view help) {
  return begin(prometheus::MetricType::Counter, name, help);
}

Exposition& Exposition::gauge(std::string_view name, std::string_view help) {
  return begin(prometheus::MetricType::Gauge, name, help);
}

Exposition& Exposition::begin(prometheus::MetricType type, std::string_view name, std::string_view help) {
  families_.push_back({.name = std::string(name), .help = std::string(help), .type = type});
  return *this;
}

Exposition& Exposition::add_sample(double value, Labels labels) {
  // The serializer reads the one that goes with the metric's type.
  families_.back().metric.push_back({.label = std::move(labels), .counter = {value}, .gauge = {value}});
  return *this;
}

void Exposition::histogram(std::string_view name, std::string_view help, prometheus::ClientMetric::Histogram sample) {
  begin(prometheus::MetricType::Histogram, name, help);
  families_.back().metric.push_back({.histogram = std::move(sample)});
}

std::string Exposition::text() const {
  std::vector<prometheus::MetricFamily> sampled;
  std::ranges::copy_if(families_, std::back_inserter(sampled),
                       [](const auto& family) { return !family.metric.empty(); });
  return prometheus::TextSerializer().Serialize(sampled);
}

}  // namespace freshet::monitor
