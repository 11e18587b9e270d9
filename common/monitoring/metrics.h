// Prometheus metrics. They are read from their owners at each scrape, so no series outlives its
// subject, and a resumed run's counters start where they were.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "common/monitoring/http_server.h"

namespace greenroom {

// Names get the prefix "greenroom_". A value that is not finite is left out.
class MetricSink {
 public:
  using Labels = std::map<std::string, std::string>;

  virtual ~MetricSink() = default;
  virtual void Counter(std::string_view name, std::string_view help, int64_t value,
                       const Labels& labels) = 0;
  virtual void TimeCounter(std::string_view name, std::string_view help, double seconds,
                           const Labels& labels) = 0;
  virtual void Gauge(std::string_view name, std::string_view help, double value,
                     const Labels& labels) = 0;
};

// /metrics: what `collect` gives, and what the process uses of its machine.
Page MetricsPage(std::string role, std::function<void(MetricSink&)> collect);

}  // namespace greenroom
