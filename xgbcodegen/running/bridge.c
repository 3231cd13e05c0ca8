/* The way from Python into a built model: builtin functions that take NumPy arrays.
 *
 * It is built once for all models, with no Python.h. The few functions of CPython's stable ABI
 * that it needs arrive in a table, so nothing has to be linked either. bridge.py fills the table,
 * and its structures mirror `Python` and `Scorer`.
 */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct Object Object;

typedef struct { /* Py_buffer */
    char *data;
    Object *owner;
    ptrdiff_t length, item_size;
    int read_only, n_dimensions;
    const char *format;
    ptrdiff_t *shape, *strides, *suboffsets;
    void *internal;
} Buffer;

typedef struct { /* PyMethodDef */
    const char *name;
    Object *(*function)(Object *, Object *const *, ptrdiff_t);
    int flags;
    const char *doc;
} Method;

enum { BUFFER_PLAIN = 0, BUFFER_WRITABLE = 1, BUFFER_STRIDES_AND_FORMAT = 0x1c, FASTCALL = 0x80 };

typedef struct {
    char *(*PyBytes_AsString)(Object *);
    void (*PyBuffer_Release)(Buffer *);
    Object *(*PyCFunction_NewEx)(const Method *, Object *, Object *);
    void (*PyErr_Clear)(void);
    Object *(*PyErr_NoMemory)(void);
    void (*PyEval_RestoreThread)(void *);
    void *(*PyEval_SaveThread)(void);
    Object *(*PyList_GetItem)(Object *, ptrdiff_t);
    Object *(*PyLong_FromSsize_t)(ptrdiff_t);
    Object *(*PyObject_CallFunctionObjArgs)(Object *, ...);
    int (*PyObject_GetBuffer)(Object *, Buffer *, int);
    int (*PyThread_acquire_lock)(void *, int);
    void *(*PyThread_allocate_lock)(void);
    void (*PyThread_free_lock)(void *);
    void (*PyThread_release_lock)(void *);
    unsigned long (*PyThread_start_new_thread)(void (*)(void *), void *);
    Object *(*PyTuple_Pack)(ptrdiff_t, ...);
    void (*Py_DecRef)(Object *);
    void (*Py_IncRef)(Object *);
    Object *none, *empty, *float32; /* None, numpy.empty and its dtype */
} Python;

/* One kind of answer from one model. */
typedef struct {
    void (*batch)(const float *, size_t, float *);
    void (*margins_from)(const float *, size_t, const float *, float *);
    void (*transform)(const float *, float *); /* null when the margins are the answer */
    ptrdiff_t n_columns;      /* of the rows that are given */
    ptrdiff_t n_features;     /* of the rows that the built model takes, which may be fewer */
    ptrdiff_t n_margins;
    ptrdiff_t width;          /* of a row's answer */
    ptrdiff_t complement;     /* whether the answer p becomes 1 - p, p */
    ptrdiff_t max_threads;
    ptrdiff_t rows_with_gil;  /* so few rows take less time than winning the GIL back can */
    ptrdiff_t rows_a_thread;  /* so many rows repay starting a thread */
    ptrdiff_t rows_a_call;    /* more rows than this would keep Ctrl-C waiting */
    int32_t columns[];        /* each feature's column, then each column's feature or -1 */
} Scorer;

static Python py;

/* ---- Numbers of any type and stride, as float32 ---- */

typedef void Convert(float *to, const char *from, ptrdiff_t step, ptrdiff_t n);

#define DEFINE_CONVERT(type)                                                                     \
    static void from_##type(float *restrict to, const char *from, ptrdiff_t step, ptrdiff_t n) { \
        if (step == sizeof(type)) {                                                              \
            for (ptrdiff_t i = 0; i < n; i++) to[i] = (float)((const type *)from)[i];            \
        } else {                                                                                 \
            for (ptrdiff_t i = 0; i < n; i++) to[i] = (float)*(const type *)(from + i * step);   \
        }                                                                                        \
    }
DEFINE_CONVERT(float)
DEFINE_CONVERT(double)
DEFINE_CONVERT(int8_t)
DEFINE_CONVERT(int16_t)
DEFINE_CONVERT(int32_t)
DEFINE_CONVERT(int64_t)
DEFINE_CONVERT(uint8_t)
DEFINE_CONVERT(uint16_t)
DEFINE_CONVERT(uint32_t)
DEFINE_CONVERT(uint64_t)

/* Null for any other type. NumPy puts a prefix on swapped or unaligned ones, so they end here. */
static Convert *converter(const Buffer *view) {
    const ptrdiff_t size = view->item_size;
    switch (view->format[1] ? 0 : view->format[0]) {
    case 'f':
        return from_float;
    case 'd':
        return from_double;
    case 'b': case 'h': case 'i': case 'l': case 'q':
        return size == 1 ? from_int8_t : size == 2 ? from_int16_t
             : size == 4 ? from_int32_t : from_int64_t;
    case '?': case 'B': case 'H': case 'I': case 'L': case 'Q':
        return size == 1 ? from_uint8_t : size == 2 ? from_uint16_t
             : size == 4 ? from_uint32_t : from_uint64_t;
    default:
        return NULL;
    }
}

/* ---- Scoring, a tile of rows at a time. Nothing here touches a Python object. ---- */

enum {
    TILE = 512,          /* rows: a whole number of the kernel's blocks */
    STRIP = 16,          /* columns that are transposed together: a cache line of each row */
    SPINS = 300000,      /* about a tenth of a millisecond */
    N_POSTS = 64,
    STACK_FLOATS = 2048  /* a call that needs no more working space than this allocates none */
};

typedef struct Job Job;

/* Writes some of the rows as a float32 matrix. */
typedef void Gather(const Job *job, ptrdiff_t first, ptrdiff_t n, float *rows);

struct Job {
    const Scorer *scorer;
    ptrdiff_t n_rows;
    const Buffer *views;
    Gather *gather; /* null if the one view is already what the kernel takes */
    const float *base;
    float *answers;
};

static ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

static size_t space_needed(const Job *job) {
    const Scorer *scorer = job->scorer;
    const ptrdiff_t a_row = (job->gather ? scorer->n_features : 0) + scorer->n_margins;
    return (size_t)(least(job->n_rows, TILE) * a_row);
}

static void gather_rows(const Job *job, ptrdiff_t first, ptrdiff_t n, float *rows) {
    const Buffer *view = job->views;
    const ptrdiff_t width = job->scorer->n_features;
    const ptrdiff_t down = view->strides[0], across = view->strides[view->n_dimensions - 1];
    Convert *convert = converter(view);
    const char *row = view->data + first * down;
    if (width < job->scorer->n_columns) {
        for (ptrdiff_t i = 0; i < n; i++, row += down) {
            for (ptrdiff_t j = 0; j < width; j++) {
                convert(rows++, row + job->scorer->columns[j] * across, 0, 1);
            }
        }
    } else if (down == width * across) {
        convert(rows, row, across, n * width);
    } else {
        for (ptrdiff_t i = 0; i < n; i++) convert(rows + i * width, row + i * down, across, width);
    }
}

static void transpose_4(const float *from, float *to, ptrdiff_t width) {
    typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));
    const Four a = *(const Four *)from, b = *(const Four *)(from + TILE);
    const Four c = *(const Four *)(from + 2 * TILE), d = *(const Four *)(from + 3 * TILE);
    *(Four *)to = (Four){a[0], b[0], c[0], d[0]};
    *(Four *)(to + width) = (Four){a[1], b[1], c[1], d[1]};
    *(Four *)(to + 2 * width) = (Four){a[2], b[2], c[2], d[2]};
    *(Four *)(to + 3 * width) = (Four){a[3], b[3], c[3], d[3]};
}

/* From a vector for each feature, or from a matrix that is stored by columns. */
static void gather_columns(const Job *job, ptrdiff_t first, ptrdiff_t n, float *rows) {
    const ptrdiff_t width = job->scorer->n_features;
    const int matrix = job->views->n_dimensions == 2;
    for (ptrdiff_t j = 0; j < width; j += STRIP) {
        const ptrdiff_t n_columns = least(STRIP, width - j);
        float columns[STRIP][TILE];
        for (ptrdiff_t k = 0; k < n_columns; k++) {
            const ptrdiff_t at = job->scorer->columns[j + k];
            const Buffer *view = matrix ? job->views : &job->views[at];
            const char *column = view->data + (matrix ? at * view->strides[1] : 0);
            converter(view)(columns[k], column + first * view->strides[0], view->strides[0], n);
        }
        for (ptrdiff_t i = 0; i < n; i += 4) {
            float *to = rows + i * width + j;
            ptrdiff_t k = 0;
            for (; i + 4 <= n && k + 4 <= n_columns; k += 4) {
                transpose_4(&columns[k][i], to + k, width);
            }
            for (; k < n_columns; k++) {
                for (ptrdiff_t r = 0; r < least(4, n - i); r++) {
                    to[r * width + k] = columns[k][i + r];
                }
            }
        }
    }
}

static ptrdiff_t index_at(const Buffer *view, ptrdiff_t at) {
    const char *item = view->data + at * view->strides[0];
    return view->item_size == 4 ? *(const int32_t *)item : (ptrdiff_t)*(const int64_t *)item;
}

/* From compressed rows: where each starts, then the column and the value of each entry. */
static void gather_sparse(const Job *job, ptrdiff_t first, ptrdiff_t n, float *rows) {
    const Buffer starts = job->views[0], columns = job->views[1], *values = &job->views[2];
    const ptrdiff_t width = job->scorer->n_features, step = values->strides[0];
    const size_t n_columns = (size_t)job->scorer->n_columns;
    const int32_t *features = job->scorer->columns + width;
    Convert *convert = converter(values);
    for (ptrdiff_t i = first; i < first + n; i++, rows += width) {
        for (ptrdiff_t j = 0; j < width; j++) rows[j] = __builtin_nanf("");
        for (ptrdiff_t at = index_at(&starts, i), end = index_at(&starts, i + 1); at < end;) {
            float run[TILE];
            const ptrdiff_t length = least(TILE, end - at);
            convert(run, values->data + at * step, step, length);
            for (ptrdiff_t k = 0; k < length; k++, at++) {
                const size_t column = (size_t)index_at(&columns, at);
                if (column < n_columns && features[column] >= 0) rows[features[column]] = run[k];
            }
        }
    }
}

static void score_tile(const Job *job, ptrdiff_t first, float *space) {
    const Scorer *scorer = job->scorer;
    const ptrdiff_t n = least(TILE, job->n_rows - first), n_margins = scorer->n_margins;
    const ptrdiff_t n_outputs = scorer->width - scorer->complement;
    float *answers = job->answers + first * scorer->width, *margins = space;
    const float *rows = space + n * n_margins;
    if (job->gather) {
        job->gather(job, first, n, space + n * n_margins);
    } else {
        rows = (const float *)job->views->data + first * scorer->n_features;
    }
    if (!job->base) {
        scorer->batch(rows, (size_t)n, answers);
    } else if (!scorer->transform) {
        scorer->margins_from(rows, (size_t)n, job->base + first * n_margins, answers);
    } else {
        scorer->margins_from(rows, (size_t)n, job->base + first * n_margins, margins);
        for (ptrdiff_t i = 0; i < n; i++) {
            scorer->transform(margins + i * n_margins, answers + i * n_outputs);
        }
    }
    for (ptrdiff_t i = scorer->complement ? n : 0; i-- > 0;) {
        const float p = answers[i];
        answers[2 * i] = 1.0f - p;
        answers[2 * i + 1] = p;
    }
}

/* The caller takes tiles too, and waits for no helper that has not taken one. So a call ends even
 * if no helper comes, as after a fork. The last member to leave frees this. */
typedef struct {
    Job job;
    ptrdiff_t n_tiles, next_tile, tiles_done, n_members;
    void *finished; /* a lock, held until every tile is done */
    size_t space_size;
} Team;

static void take_tiles(Team *team, float *space) {
    ptrdiff_t tile;
    while ((tile = __atomic_fetch_add(&team->next_tile, 1, __ATOMIC_RELAXED)) < team->n_tiles) {
        score_tile(&team->job, tile * TILE, space);
        if (__atomic_add_fetch(&team->tiles_done, 1, __ATOMIC_ACQ_REL) == team->n_tiles) {
            py.PyThread_release_lock(team->finished);
        }
    }
}

static void leave(Team *team) {
    if (__atomic_sub_fetch(&team->n_members, 1, __ATOMIC_ACQ_REL) == 0) {
        py.PyThread_free_lock(team->finished);
        free(team);
    }
}

/* A helper lingers for a moment at one of these posts, since starting another takes as long as
 * scoring a few tiles. A post is null if free, &waiting, or the team that its helper is to join. */
static Team *posts[N_POSTS], waiting;

static int swap_post(Team **post, Team *from, Team *to) {
    return __atomic_compare_exchange_n(post, &from, to, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static Team *linger(void) {
    for (Team **post = posts; post < posts + N_POSTS; post++) {
        if (!swap_post(post, NULL, &waiting)) continue;
        for (int spin = 0; spin < SPINS; spin++) {
            if (__atomic_load_n(post, __ATOMIC_RELAXED) != &waiting) break;
        }
        Team *team = __atomic_exchange_n(post, NULL, __ATOMIC_ACQ_REL);
        return team == &waiting ? NULL : team;
    }
    return NULL;
}

static void help(void *first_team) {
    for (Team *team = first_team; team; team = linger()) {
        float *space = malloc(team->space_size);
        if (space) take_tiles(team, space);
        free(space);
        leave(team);
    }
}

/* Null if there is no memory for a team. A thread that cannot start leaves more for the others. */
static Team *start_team(const Job *job, ptrdiff_t n_threads) {
    Team *team = malloc(sizeof *team);
    void *finished = team ? py.PyThread_allocate_lock() : NULL;
    if (!finished) {
        free(team);
        return NULL;
    }
    py.PyThread_acquire_lock(finished, 1);
    const ptrdiff_t n_tiles = (job->n_rows + TILE - 1) / TILE;
    *team = (Team){*job, n_tiles, 0, 0, n_threads, finished, space_needed(job) * sizeof(float)};
    for (int at = 0; at < N_POSTS && n_threads > 1; at++) {
        n_threads -= swap_post(&posts[at], &waiting, team);
    }
    while (--n_threads) {
        if (py.PyThread_start_new_thread(help, team) == (unsigned long)-1) leave(team);
    }
    return team;
}

static void finish_with(Team *team, float *space) {
    take_tiles(team, space);
    /* The last tile usually ends sooner than a sleeping thread would wake. */
    for (int spin = 0; spin < SPINS; spin++) {
        if (__atomic_load_n(&team->tiles_done, __ATOMIC_ACQUIRE) == team->n_tiles) break;
    }
    py.PyThread_acquire_lock(team->finished, 1);
    py.PyThread_release_lock(team->finished);
    leave(team);
}

/* Zero if there is no memory. */
static int run(const Job *job) {
    const Scorer *scorer = job->scorer;
    const ptrdiff_t n_rows = job->n_rows;
    float stack[STACK_FLOATS];
    const size_t needed = space_needed(job);
    float *space = needed <= STACK_FLOATS ? stack : malloc(needed * sizeof(float));
    if (!space) return 0;
    Team *team = NULL;
    if (n_rows > TILE && scorer->max_threads > 1 && n_rows >= 2 * scorer->rows_a_thread) {
        const ptrdiff_t useful = least(n_rows / scorer->rows_a_thread, (n_rows + TILE - 1) / TILE);
        team = start_team(job, least(useful, scorer->max_threads));
    }
    void *thread_state = team || n_rows > scorer->rows_with_gil ? py.PyEval_SaveThread() : NULL;
    if (team) {
        finish_with(team, space);
    } else {
        for (ptrdiff_t first = 0; first < n_rows; first += TILE) score_tile(job, first, space);
    }
    if (thread_state) py.PyEval_RestoreThread(thread_state);
    if (space != stack) free(space);
    return 1;
}

/* ---- Python's side ---- */

static Object *share(Object *object) {
    py.Py_IncRef(object);
    return object;
}

/* Zero, with no exception, unless the object is an array of a type that can be converted. */
static int view_numbers(Object *array, Buffer *view) {
    if (py.PyObject_GetBuffer(array, view, BUFFER_STRIDES_AND_FORMAT)) {
        py.PyErr_Clear();
        return 0;
    }
    if (converter(view)) return 1;
    py.PyBuffer_Release(view);
    return 0;
}

static Object *new_answers(ptrdiff_t n_rows, ptrdiff_t width) {
    Object *shape = py.PyLong_FromSsize_t(n_rows);
    if (shape && width > 1) {
        Object *rows = shape, *columns = py.PyLong_FromSsize_t(width);
        shape = columns ? py.PyTuple_Pack(2, rows, columns) : NULL;
        py.Py_DecRef(rows);
        py.Py_DecRef(columns);
    }
    if (!shape) return NULL;
    Object *answers = py.PyObject_CallFunctionObjArgs(py.empty, shape, py.float32, NULL);
    py.Py_DecRef(shape);
    return answers;
}

/* `rest` is empty, or the array for the answers and then, if there are any, the base margins. */
static Object *answer(Job *job, Object *const *rest, ptrdiff_t n_rest) {
    const ptrdiff_t row_size = job->n_rows * (ptrdiff_t)sizeof(float);
    Object *answers = n_rest ? share(rest[0]) : new_answers(job->n_rows, job->scorer->width);
    Object *result = NULL;
    Buffer out, base = {0};
    if (answers && !py.PyObject_GetBuffer(answers, &out, BUFFER_WRITABLE)) {
        if (n_rest < 2 || !py.PyObject_GetBuffer(rest[1], &base, BUFFER_PLAIN)) {
            job->answers = (float *)out.data;
            job->base = (const float *)base.data;
            const int fits = out.length == row_size * job->scorer->width &&
                             (n_rest < 2 || base.length == row_size * job->scorer->n_margins);
            result = !fits ? share(py.none) : run(job) ? share(answers) : py.PyErr_NoMemory();
            if (n_rest == 2) py.PyBuffer_Release(&base);
        }
        py.PyBuffer_Release(&out);
    }
    py.Py_DecRef(answers);
    return result;
}

/* score_matrix(rows[, answers[, base]]): the answers, or None if the rows need Python's help. */
static Object *score_matrix(Object *self, Object *const *arguments, ptrdiff_t n_arguments) {
    Job job = {.scorer = (const Scorer *)py.PyBytes_AsString(self)};
    const ptrdiff_t width = job.scorer->n_columns, size = sizeof(float);
    Buffer view;
    if (!view_numbers(arguments[0], &view)) return share(py.none);
    const int last = view.n_dimensions - 1;
    int fits = (last == 0 || last == 1) && view.shape[last] == width;
    if (fits) {
        const ptrdiff_t down = view.strides[0], across = view.strides[last];
        job.views = &view;
        job.n_rows = last ? view.shape[0] : 1;
        const int packed = across == size && (job.n_rows <= 1 || down == width * size);
        if (view.format[0] != 'f' || !packed || job.scorer->n_features < width) {
            const int by_columns = job.n_rows > 1 && llabs(down) < llabs(across);
            job.gather = by_columns ? gather_columns : gather_rows;
        }
        fits = n_arguments > 1 || job.n_rows <= job.scorer->rows_a_call;
    }
    Object *result = fits ? answer(&job, arguments + 1, n_arguments - 1) : share(py.none);
    py.PyBuffer_Release(&view);
    return result;
}

static int fit_columns(Job *job) {
    job->n_rows = job->views[0].shape[0];
    for (ptrdiff_t j = 0; j < job->scorer->n_columns; j++) {
        if (job->views[j].shape[0] != job->n_rows) return 0;
    }
    return 1;
}

static int fit_sparse(Job *job) {
    const Buffer *starts = &job->views[0], *columns = &job->views[1], *values = &job->views[2];
    if (starts->item_size < 4 || columns->item_size < 4) return 0;
    job->n_rows = starts->shape[0] - 1;
    for (ptrdiff_t i = 0; i <= job->n_rows; i++) {
        const ptrdiff_t start = index_at(starts, i);
        if (start < 0 || start > least(columns->shape[0], values->shape[0])) return 0;
    }
    return 1;
}

/* Like score_matrix, but the rows are a list of vectors, which `fit` checks and counts. */
static Object *score_vectors(Job job, ptrdiff_t n_vectors, int (*fit)(Job *),
                             Object *const *arguments, ptrdiff_t n_arguments) {
    Buffer *views = malloc((size_t)n_vectors * sizeof *views);
    if (!views) return py.PyErr_NoMemory();
    ptrdiff_t n_views = 0;
    int fits = 1;
    while (fits && n_views < n_vectors) {
        Object *vector = py.PyList_GetItem(arguments[0], n_views);
        fits = vector && view_numbers(vector, &views[n_views]);
        if (fits) fits = views[n_views++].n_dimensions == 1;
    }
    py.PyErr_Clear();
    job.views = views;
    fits = fits && fit(&job);
    Object *result = fits ? answer(&job, arguments + 1, n_arguments - 1) : share(py.none);
    while (n_views) py.PyBuffer_Release(&views[--n_views]);
    free(views);
    return result;
}

static Object *score_columns(Object *self, Object *const *arguments, ptrdiff_t n_arguments) {
    const Job job = {.scorer = (const Scorer *)py.PyBytes_AsString(self), .gather = gather_columns};
    return score_vectors(job, job.scorer->n_columns, fit_columns, arguments, n_arguments);
}

static Object *score_sparse(Object *self, Object *const *arguments, ptrdiff_t n_arguments) {
    const Job job = {.scorer = (const Scorer *)py.PyBytes_AsString(self), .gather = gather_sparse};
    return score_vectors(job, 3, fit_sparse, arguments, n_arguments);
}

#ifdef _WIN32
__declspec(dllexport)
#endif
Object *bridge_function(const Python *python, Object *scorer_bytes, int which) {
    static const Method methods[] = {
        {"score_matrix", score_matrix, FASTCALL, NULL},
        {"score_columns", score_columns, FASTCALL, NULL},
        {"score_sparse", score_sparse, FASTCALL, NULL},
    };
    if (!py.none) py = *python;
    return py.PyCFunction_NewEx(&methods[which], scorer_bytes, NULL);
}
