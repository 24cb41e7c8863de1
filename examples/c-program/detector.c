/* A detector that speaks Wattmark's line protocol (docs/submissions.md): a box around the brightest pixel.
 *
 * It does not offer batches, so each request holds one frame. Requests are JSON without spaces, and the path in them
 * needs no escapes under isolation, so a search for each key does for a parser.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REQUESTS_FD = 3, ANSWERS_FD = 4, HALF_BOX = 10 };

static void fail(const char *why) {
    fprintf(stderr, "%s\n", why); /* Standard output and error go to the record's log. */
    exit(1);
}

static const char *after(const char *request, const char *key) {
    const char *found = strstr(request, key);
    if (!found) fail(key);
    return found + strlen(key);
}

static long brightest(const char *path, long pixels) {
    unsigned char *rgb = malloc(pixels * 3);
    FILE *file = fopen(path, "rb");
    if (!rgb || !file || fread(rgb, 3, pixels, file) != (size_t)pixels) fail("cannot read the frame");
    long best = 0;
    int most = -1;
    for (long at = 0; at < pixels; at++) {
        int light = rgb[3 * at] + rgb[3 * at + 1] + rgb[3 * at + 2];
        if (light > most) most = light, best = at;
    }
    fclose(file);
    free(rgb);
    return best;
}

int main(void) {
    FILE *requests = fdopen(REQUESTS_FD, "r"), *answers = fdopen(ANSWERS_FD, "w");
    if (!requests || !answers) fail("run this through wattmark check or wattmark run");
    fputs("{\"ready\": true}\n", answers);
    fflush(answers);

    char request[8192], path[4096];
    while (fgets(request, sizeof request, requests)) {
        long long id;
        long height, width;
        if (sscanf(after(request, "\"id\":"), "%lld", &id) != 1 ||
            sscanf(after(request, "\"shapes\":"), "[[%ld,%ld", &height, &width) != 2 ||
            sscanf(after(request, "\"pixels\":"), "\"%4095[^\"]", path) != 1)
            fail("cannot read the request");
        long at = brightest(path, height * width), x = at % width, y = at / width;
        fprintf(answers, "{\"id\": %lld, \"answers\": [[{\"xyxy\": [%ld, %ld, %ld, %ld], \"score\": 1, \"label\": \"person\"}]]}\n",
                id, x - HALF_BOX, y - HALF_BOX, x + HALF_BOX, y + HALF_BOX);
        fflush(answers);
    }
    return 0;
}
