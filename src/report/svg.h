#pragma once

// Drawing in pixels. Styles are plain attributes, so a saved figure needs no style sheet; the
// page's dark theme finds them by their colours.

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace retrodict::impl {

inline constexpr double kFigureWidth = 820;
inline constexpr double kFontSize = 13;

inline constexpr std::string_view kInk = "#222", kMuted = "#777", kRule = "#e4e4e4",
                                  kPaper = "#fff";
/// From Okabe and Ito's set, which readers with any common colour blindness can tell apart.
inline constexpr std::array<std::string_view, 6> kPalette{"#0072b2", "#d55e00", "#009e73",
                                                          "#cc79a7", "#e69f00", "#56b4e9"};
/// Grey past the palette's end.
std::string_view colour_of(std::size_t rank);

struct Pen {
  std::string_view stroke = "none";
  double width = 1;
  std::string_view fill = "none";
  double opacity = 1;
  bool dashed = false;
};
inline Pen wash(std::string_view colour, double opacity = 1) {
  return {.fill = colour, .opacity = opacity};
}
inline Pen dashes(std::string_view colour, double width = 1.2) {
  return {.stroke = colour, .width = width, .dashed = true};
}

struct Box {
  double left = 0, top = 0, width = 0, height = 0;
  double right() const { return left + width; }
  double bottom() const { return top + height; }
};

class Path {
 public:
  Path& move(double x, double y) { return step('M', x, y); }
  Path& line(double x, double y) { return step('L', x, y); }
  Path& close();
  Path& box(const Box& box);
  /// A step of no length, which a pen's round cap makes a disc.
  Path& dot(double x, double y);
  const std::string& steps() const { return steps_; }

 private:
  Path& step(char command, double x, double y);
  std::string steps_;
};

struct Lettering {
  enum class Anchor { start, middle, end };
  Anchor anchor = Anchor::middle;
  double size = kFontSize;
  std::string_view colour = kInk;
  bool bold = false;
  bool upright = false;        ///< turned to read from the bottom up
  double room = kFigureWidth;  ///< a longer text loses its middle
};

/// Roughly, in Helvetica.
double text_width(std::string_view text, double size = kFontSize);
/// Safe between tags and inside quotes, in HTML and in XML.
std::string markup_text(std::string_view text);

struct Figure {
  std::string name;  ///< for its file when saved; unique in a page
  std::string caption;
  std::string svg;
};

/// One entry of a legend.
struct LegendKey {
  enum class Mark { line, patch, dot };
  std::string label;
  Pen pen;
  Mark mark = Mark::line;
};

class Canvas {
 public:
  explicit Canvas(std::string name, double width = kFigureWidth)
      : name_(std::move(name)), width_(width) {}

  /// `clip` is empty, or comes from `add_clip`.
  void draw(const Path& path, const Pen& pen, std::string_view clip = {});
  /// `y` is the middle of the line of text.
  void write(double x, double y, std::string_view text, const Lettering& lettering = {});
  /// Stretched over the box, with sharp pixels.
  void image(const Box& box, std::string_view url);
  std::string add_clip(const Box& box);
  /// Sets the keys in lines at the top, from `left`, and returns the height that they take.
  double legend(const std::vector<LegendKey>& keys, double left);
  Figure finish(double height, std::string caption) const;

 private:
  std::string name_;
  double width_;
  std::string body_;
  int clips_ = 0;
};

}  // namespace retrodict::impl
