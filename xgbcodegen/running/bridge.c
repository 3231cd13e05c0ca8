/* The way from Python into a built model: one builtin function that takes NumPy arrays.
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
    ptrdiff_t n_features, n_margins;
    ptrdiff_t width;          /* of a row's answer */
    ptrdiff_t complement;     /* whether the answer p becomes 1 - p, p */
    ptrdiff_t max_threads;
    ptrdiff_t rows_with_gil;  /* so few rows take less time than winning the GIL back can */
    ptrdiff_t rows_a_thread;  /* so many rows repay starting a thread */
    ptrdiff_t rows_a_call;    /* more rows than this would keep Ctrl-C waiting */
} Scorer;

static Python py;

/* ---- Numbers of any type and stride, as float32 ---- */

typedef void Convert(float *to, ptrdiff_t to_step, const char *from, ptrdiff_t step, ptrdiff_t n);

#define DEFINE_CONVERT(type)                                                                     \
    static void from_##type(float *restrict to, ptrdiff_t to_step, const char *from,             \
                            ptrdiff_t step, ptrdiff_t n) {                                       \
        if (to_step == 1 && step == sizeof(type)) {                                              \
            for (ptrdiff_t i = 0; i < n; i++) to[i] = (float)((const type *)from)[i];            \
        } else {                                                                                 \
            _Pragma("GCC unroll 4")                                                              \
            for (ptrdiff_t i = 0; i < n; i++) to[i * to_step] = (float)*(const type *)(from + i * step); \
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
    RUN = 128,           /* rows of a column at a time, so that their cache lines stay put */
    STACK_FLOATS = 2048  /* a call that needs no more working space than this allocates none */
};

typedef struct {
    const Scorer *scorer;
    ptrdiff_t n_rows;
    const Buffer *columns; /* one for each feature, or null for the matrix that follows */
    const char *matrix;
    ptrdiff_t row_step, column_step;
    Convert *convert;
    int ready;             /* whether the matrix is already what the kernel takes */
    const float *base;
    float *answers;
} Job;

static ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

static size_t space_needed(const Job *job) {
    const Scorer *scorer = job->scorer;
    const ptrdiff_t a_row = (job->ready ? 0 : scorer->n_features) + scorer->n_margins;
    return (size_t)(least(job->n_rows, TILE) * a_row);
}

static void gather(const Job *job, ptrdiff_t first, ptrdiff_t n, float *rows) {
    const ptrdiff_t width = job->scorer->n_features, down = job->row_step, across = job->column_step;
    if (!job->columns && (n == 1 || llabs(across) <= llabs(down))) {
        for (ptrdiff_t i = 0; i < n; i++) {
            job->convert(rows + i * width, 1, job->matrix + (first + i) * down, across, width);
        }
        return;
    }
    for (ptrdiff_t i = 0; i < n; i += RUN) {
        for (ptrdiff_t j = 0; j < width; j++) {
            const Buffer *column = job->columns ? &job->columns[j] : NULL;
            const ptrdiff_t step = column ? column->strides[0] : down;
            const char *from = (column ? column->data : job->matrix + j * across) + (first + i) * step;
            Convert *convert = column ? converter(column) : job->convert;
            convert(rows + i * width + j, width, from, step, least(RUN, n - i));
        }
    }
}

static void score_tile(const Job *job, ptrdiff_t first, float *space) {
    const Scorer *scorer = job->scorer;
    const ptrdiff_t n = least(TILE, job->n_rows - first), n_margins = scorer->n_margins;
    float *answers = job->answers + first * scorer->width, *margins = space;
    const float *rows = space + n * n_margins;
    if (job->ready) {
        rows = (const float *)job->matrix + first * scorer->n_features;
    } else {
        gather(job, first, n, space + n * n_margins);
    }
    if (!job->base) {
        scorer->batch(rows, (size_t)n, answers);
    } else if (!scorer->transform) {
        scorer->margins_from(rows, (size_t)n, job->base + first * n_margins, answers);
    } else {
        scorer->margins_from(rows, (size_t)n, job->base + first * n_margins, margins);
        for (ptrdiff_t i = 0; i < n; i++) {
            scorer->transform(margins + i * n_margins, answers + i * (scorer->width - scorer->complement));
        }
    }
    for (ptrdiff_t i = scorer->complement ? n : 0; i-- > 0;) {
        const float p = answers[i];
        answers[2 * i] = 1.0f - p;
        answers[2 * i + 1] = p;
    }
}

/* Threads start with a call and end with it, so a fork never finds one that it depends on. The
 * caller does not wait for a thread that starts too late to help; the last to leave frees this. */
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

static void help(void *shared) {
    Team *team = shared;
    float *space = malloc(team->space_size);
    if (space) take_tiles(team, space);
    free(space);
    leave(team);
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
    while (--n_threads) {
        if (py.PyThread_start_new_thread(help, team) == (unsigned long)-1) leave(team);
    }
    return team;
}

static void finish_with(Team *team, float *space) {
    take_tiles(team, space);
    /* The last tile usually ends sooner than a sleeping thread would wake. */
    for (int spin = 0; spin < 200000; spin++) {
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
    Object *answers = shape ? py.PyObject_CallFunctionObjArgs(py.empty, shape, py.float32, NULL) : NULL;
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
    const ptrdiff_t width = job.scorer->n_features, size = sizeof(float);
    Buffer view;
    if (!view_numbers(arguments[0], &view)) return share(py.none);
    const int last = view.n_dimensions - 1;
    int fits = (last == 0 || last == 1) && view.shape[last] == width;
    if (fits) {
        job.n_rows = last ? view.shape[0] : 1;
        job.matrix = view.data;
        job.row_step = last ? view.strides[0] : 0;
        job.column_step = view.strides[last];
        job.convert = converter(&view);
        job.ready = job.convert == from_float && job.column_step == size &&
                    (job.n_rows == 1 || job.row_step == width * size);
        fits = n_arguments > 1 || job.n_rows <= job.scorer->rows_a_call;
    }
    Object *result = fits ? answer(&job, arguments + 1, n_arguments - 1) : share(py.none);
    py.PyBuffer_Release(&view);
    return result;
}

/* score_columns(columns, answers[, base]): the same for a list of one vector for each feature. */
static Object *score_columns(Object *self, Object *const *arguments, ptrdiff_t n_arguments) {
    Job job = {.scorer = (const Scorer *)py.PyBytes_AsString(self)};
    const ptrdiff_t width = job.scorer->n_features;
    Buffer *views = malloc((size_t)width * sizeof *views);
    if (!views) return py.PyErr_NoMemory();
    ptrdiff_t n_views = 0;
    int fits = 1;
    while (fits && n_views < width) {
        Object *column = py.PyList_GetItem(arguments[0], n_views);
        Buffer *view = &views[n_views];
        fits = column && view_numbers(column, view);
        n_views += fits;
        fits = fits && view->n_dimensions == 1 && view->shape[0] == views[0].shape[0];
    }
    py.PyErr_Clear();
    job.columns = views;
    job.n_rows = fits ? views[0].shape[0] : 0;
    Object *result = fits ? answer(&job, arguments + 1, n_arguments - 1) : share(py.none);
    while (n_views) py.PyBuffer_Release(&views[--n_views]);
    free(views);
    return result;
}

#ifdef _WIN32
__declspec(dllexport)
#endif
Object *bridge_function(const Python *python, Object *scorer_bytes, int by_columns) {
    static const Method methods[] = {
        {"score_matrix", score_matrix, FASTCALL, NULL},
        {"score_columns", score_columns, FASTCALL, NULL},
    };
    if (!py.none) py = *python;
    return py.PyCFunction_NewEx(&methods[by_columns], scorer_bytes, NULL);
}
