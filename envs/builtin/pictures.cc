#include "envs/builtin/pictures.h"

#include <array>
#include <cmath>
#include <complex>
#include <numbers>

namespace greenroom {
namespace {

using Point = std::complex<double>;  // x to the right and y up, from the picture's middle.
using Colour = std::array<uint8_t, 3>;
using State = std::span<const double>;

constexpr Colour kGrey = {170, 175, 185};
constexpr Colour kBlue = {45, 95, 170};
constexpr Colour kOrange = {235, 140, 50};

class Canvas {
 public:
  static constexpr int64_t kWidth = 480;
  static constexpr int64_t kHeight = 320;

  // It is `span` of the world's units wide.
  explicit Canvas(double span) : scale_(kWidth / span) {
    std::ranges::fill(pixels_.As<uint8_t>(), UINT8_MAX);
  }

  // A line with round ends, which is a disc if they meet.
  void Stroke(Point from, Point to, double radius, const Colour& colour) {
    const Point start = ToPixel(from);
    const Point end = ToPixel(to);
    const double reach = radius * scale_;
    const auto range = [&](double a, double b, int64_t size) {
      const auto within = [&](double x) {
        return static_cast<int64_t>(std::clamp(x, 0.0, static_cast<double>(size)));
      };
      return std::pair(within(std::min(a, b) - reach - 1), within(std::max(a, b) + reach + 2));
    };
    const auto [left, right] = range(start.real(), end.real(), kWidth);
    const auto [top, bottom] = range(start.imag(), end.imag(), kHeight);
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t x = left; x < right; ++x) {
        const Point offset = Point(static_cast<double>(x), static_cast<double>(y)) - start;
        const double along = start == end ? 0 : (offset / (end - start)).real();
        const double distance = std::abs(offset - std::clamp(along, 0.0, 1.0) * (end - start));
        Blend(y * kWidth + x, colour, std::clamp(reach + 0.5 - distance, 0.0, 1.0));
      }
    }
  }

  Frame Finish(double per_second) { return {std::move(pixels_), per_second}; }

 private:
  Point ToPixel(Point point) const {
    return std::conj(point) * scale_ + Point(kWidth / 2.0, kHeight / 2.0);
  }

  void Blend(int64_t pixel, const Colour& colour, double cover) {
    const std::span<uint8_t> shades = pixels_.As<uint8_t>().subspan(3 * pixel, 3);
    for (size_t i = 0; i < colour.size(); ++i) {
      shades[i] = static_cast<uint8_t>(std::lround(shades[i] + cover * (colour[i] - shades[i])));
    }
  }

  double scale_;
  Column pixels_{{DType::kUint8, {kHeight, kWidth, 3}}};
};

// Of length 1, and `angle` anticlockwise from straight up.
Point Upward(double angle) { return std::polar(1.0, std::numbers::pi / 2 + angle); }

Frame DrawCartPole(State state) {
  Canvas canvas(5.4);
  const Point cart(state[0], -0.5);
  canvas.Stroke({-2.4, -0.5}, {2.4, -0.5}, 0.015, kGrey);
  canvas.Stroke(cart - 0.2, cart + 0.2, 0.13, kBlue);
  canvas.Stroke(cart, cart + Upward(-state[2]), 0.045, kOrange);
  return canvas.Finish(50);
}

Frame DrawAcrobot(State state) {
  Canvas canvas(6.6);
  const Point elbow = -Upward(state[0]);
  canvas.Stroke({-2.2, 1}, {2.2, 1}, 0.015, kGrey);
  canvas.Stroke({}, elbow, 0.09, kBlue);
  canvas.Stroke(elbow, elbow - Upward(state[0] + state[1]), 0.09, kOrange);
  return canvas.Finish(15);
}

Frame DrawPendulum(State state) {
  Canvas canvas(3.6);
  canvas.Stroke({}, Upward(state[0]), 0.08, kOrange);
  canvas.Stroke({}, {}, 0.04, kBlue);
  return canvas.Finish(20);
}

Frame DrawMountainCar(State state) {
  Canvas canvas(2);
  const auto road = [](double x) { return Point(x + 0.3, 0.45 * std::sin(3 * x)); };
  for (int i = -60; i < 30; ++i) canvas.Stroke(road(i / 50.0), road((i + 1) / 50.0), 0.006, kGrey);
  canvas.Stroke(road(0.5), road(0.5) + Point(0, 0.15), 0.008, kOrange);
  const Point car = road(state[0]) + 0.05 * Upward(std::atan(1.35 * std::cos(3 * state[0])));
  canvas.Stroke(car, car, 0.045, kBlue);
  return canvas.Finish(30);
}

Frame DrawCatch(State state) {
  Canvas canvas(16);
  const auto cell = [](double x, double y) { return Point(x - 4.5, 4.5 - y); };
  for (const double x : {-0.6, 9.6}) canvas.Stroke(cell(x, -0.5), cell(x, 9.5), 0.04, kGrey);
  canvas.Stroke(cell(state[3] - 1, 9), cell(state[3] + 1, 9), 0.4, kBlue);
  canvas.Stroke(cell(state[0], state[1]), cell(state[0], state[1]), 0.4, kOrange);
  return canvas.Finish(5);
}

}  // namespace

absl::StatusOr<Frame> DrawBuiltin(std::string_view name, std::span<const double> state) {
  if (name == "cartpole") return DrawCartPole(state);
  if (name == "acrobot") return DrawAcrobot(state);
  if (name == "pendulum") return DrawPendulum(state);
  if (name.starts_with("mountain_car")) return DrawMountainCar(state);
  if (name.starts_with("catch")) return DrawCatch(state);
  return absl::UnimplementedError(absl::StrCat(name, " has no picture"));
}

}  // namespace greenroom
