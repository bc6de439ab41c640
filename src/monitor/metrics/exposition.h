#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <string_view>
#include <vector>

namespace freshet::monitor {

/// One scrape, in Prometheus's text format. Begin a metric, then add its samples:
///     out.counter("freshet_purges_total", "Purges.").add(3, {{"reason", "truncate"}});
/// A metric with no sample is left out.
class Exposition {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  Exposition& counter(std::string_view name, std::string_view help);
  Exposition& gauge(std::string_view name, std::string_view help);

  /// Labels' values may be any UTF-8.
  template <class Number>
  Exposition& add(Number value, Labels labels = {}) {
    return add_sample(static_cast<double>(value), std::move(labels));
  }

  void histogram(std::string_view name, std::string_view help, prometheus::ClientMetric::Histogram sample);

  std::string text() const;

 private:
  Exposition& begin(prometheus::MetricType type, std::string_view name, std::string_view help);
  Exposition& add_sample(double value, Labels labels);

  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace freshet::monitor
