// A playlist that forgets to free part of what it owns.
//
//   cc -g -O1 samples/leak.c -o leak
//   heapscope record -o leak.heapscope -- ./leak
//   heapscope leaks leak.heapscope
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Cover {
  int width;
  int height;
  unsigned char* pixels;
};

struct Track {
  char* title;
  struct Cover* cover;
  struct Track* next;
};

struct Track* playlist;

struct Cover* load_cover(int side) {
  struct Cover* cover = malloc(sizeof *cover);
  *cover = (struct Cover){side, side, calloc(side, side)};
  return cover;
}

void add_track(int number) {
  char title[32];
  snprintf(title, sizeof title, "Track %d", number);
  struct Track* track = malloc(sizeof *track);
  *track = (struct Track){strdup(title), load_cover(64), playlist};
  playlist = track;
}

// The leak: the track's cover is never freed.
void remove_newest_track(void) {
  struct Track* track = playlist;
  playlist = track->next;
  free(track->title);
  free(track);
}

int main(void) {
  for (int number = 1; number <= 100; ++number) add_track(number);
  for (int count = 0; count < 40; ++count) remove_newest_track();
  printf("Now playing: %s\n", playlist->title);
  return 0;
}
