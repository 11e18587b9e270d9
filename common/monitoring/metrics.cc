#include "common/monitoring/metrics.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "prometheus/metric_family.h"
#include "prometheus/text_serializer.h"

#include "common/os/clock.h"
#include "common/os/machine.h"

namespace greenroom {
namespace {

class Scrape final : public MetricSink {
 public:
  void Counter(std::string_view name, std::string_view help, int64_t value,
               const Labels& labels) override {
    TimeCounter(name, help, static_cast<double>(value), labels);
  }

  void TimeCounter(std::string_view name, std::string_view help, double seconds,
                   const Labels& labels) override {
    Add(name, help, prometheus::MetricType::Counter, labels).counter.value = seconds;
  }

  void Gauge(std::string_view name, std::string_view help, double value,
             const Labels& labels) override {
    if (std::isfinite(value))
      Add(name, help, prometheus::MetricType::Gauge, labels).gauge.value = value;
  }

  std::string Text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  prometheus::ClientMetric& Add(std::string_view name, std::string_view help,
                                prometheus::MetricType type, const Labels& labels) {
    const std::string full_name = absl::StrCat("greenroom_", name);
    auto family = std::ranges::find(families_, full_name, &prometheus::MetricFamily::name);
    if (family == families_.end())
      family = families_.insert(family, {full_name, std::string(help), type, {}});
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    for (const auto& [key, value] : labels) metric.label.push_back({key, value});
    return metric;
  }

  std::vector<prometheus::MetricFamily> families_;
};

void CollectUsage(const MetricSink::Labels& labels, MetricSink& sink) {
  sink.Gauge("resident_bytes", "Memory that this process holds.",
             static_cast<double>(ResidentBytes()), labels);
  sink.TimeCounter("cpu_seconds_total", "Processor time that it has used.", CpuSeconds(), labels);
  sink.Gauge("threads", "Its threads.", ThreadCount(), labels);
  sink.Gauge("open_descriptors", "Its open files and sockets.", DescriptorCount(), labels);
}

}  // namespace

Page MetricsPage(std::string role, std::function<void(MetricSink&)> collect) {
  return {"/metrics", "text/plain; version=0.0.4; charset=utf-8",
          [role = std::move(role), collect = std::move(collect), start = UnixTime()] {
            Scrape scrape;
            CollectUsage({{"role", role}}, scrape);
            scrape.Gauge("start_time_seconds", "When it began to serve.", start, {{"role", role}});
            collect(scrape);
            return scrape.Text();
          }};
}

}  // namespace greenroom
