#pragma once

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

// Returns once no other thread of the process is running or ready to run.
static void wait_until_idle(void) {
  for (int calm_looks = 0; calm_looks < 3; usleep(2000)) {
    int running = 0;
    DIR* tasks = opendir("/proc/self/task");
    for (struct dirent* task; (task = readdir(tasks));) {
      char path[300], state = 'S';
      snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
      FILE* file = task->d_name[0] != '.' ? fopen(path, "r") : NULL;
      if (file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1) running += state != 'S';
      if (file) fclose(file);
    }
    closedir(tasks);
    calm_looks = running == 1 ? calm_looks + 1 : 0;
  }
}
