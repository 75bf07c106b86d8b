// Writes the paths of best_paths.cu as lines of text, such as "u - v; x - y", or with direction "→ u ← v →".
// A task is a line. It takes two launches:
//  1. With `text` null, it sets the element of `line_start` after each line to that line's length.
//  2. Once the caller has turned those into running sums, it writes the lines.
#include "runtime/team.cuh"

struct SpellPaths {
  const i32* inner;  // For each line, `n_paths` paths of three places among the names. Unused places hold -1.
  const u8* ways;  // Null, or for each path the ways of its four links: 1 is forwards, 2 backwards, and 3 both.
  i64 n_paths;
  const i64* name_start;
  const u8* names;
  i64* line_start;
  u8* text;

  template <bool kWrites> TEAM_FN i64 spell(i64 line, i64 at) const {
    const auto put = [&](u8 letter) {
      if (kWrites) text[at] = letter;
      ++at;
    };
    const i32* path = inner + 3 * n_paths * line;
    for (int number = 0; number < n_paths && path[0] >= 0; ++number, path += 3) {
      if (number) put(';'), put(' ');
      const auto put_link = [&](int link) {
        if (!ways) return put('-');
        const u8 way = ways[4 * (n_paths * line + number) + link];
        put(0xE2), put(0x86), put(way == 1 ? 0x92 : way == 2 ? 0x90 : 0x94);  // The three arrows in UTF-8.
      };
      int place = 0;
      for (; place < 3 && path[place] >= 0; ++place) {
        if (place) put(' ');
        if (place || ways) put_link(place), put(' ');
        const i64 begin = name_start[path[place]], end = name_start[path[place] + 1];
        if (kWrites) copy(text + at, names + begin, end - begin);
        at += end - begin;
      }
      if (ways) put(' '), put_link(place);
    }
    return at;
  }

  // Short names are copied as two pieces that may overlap, since a loop's end is hard for a CPU to predict.
  TEAM_FN static void copy(u8* to, const u8* from, i64 size) {
    struct Four { u8 bytes[4]; };
    if (size >= 4) {
      for (i64 i = 4; i + 4 < size; i += 4) *(Four*)(to + i) = *(const Four*)(from + i);
      *(Four*)to = *(const Four*)from, *(Four*)(to + size - 4) = *(const Four*)(from + size - 4);
    } else if (size > 0) {
      to[0] = from[0], to[size / 2] = from[size / 2], to[size - 1] = from[size - 1];
    }
  }

  TEAM_FN void run(Team&, i64 line) const {
    if (text) spell<true>(line, line_start[line]);
    else line_start[line + 1] = spell<false>(line, 0);
  }
};
KERNEL(SpellPaths)
