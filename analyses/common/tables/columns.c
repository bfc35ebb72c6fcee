#include "analyses/common/tables/columns.h"

struct tw_cell tw_sql_name(const struct tw_names *names, tw_name name)
{
    return name ? tw_cell_text(tw_names_text(names, name)) : TW_NULL_CELL;
}

static struct tw_cell id_cell(const struct tw_processes *model, struct tw_id id)
{
    return id.number == TW_NO_ID ? tw_sql_name(&model->names, id.text) : tw_cell_integer(id.number);
}

/* Unique within the experiment. */
static struct tw_cell unique_id(const struct tw_sql_row *row, uint32_t number)
{
    return number ? tw_cell_integer((int64_t)row->track->trace->number << 32 | number)
                  : TW_NULL_CELL;
}

static const struct tw_thread *find_thread(const struct tw_sql_row *row, tw_thread_number thread)
{
    const struct tw_processes *model = row->track->trace->processes;

    return thread && thread < model->threads.count ? tw_thread_at(model, thread) : NULL;
}

static struct tw_cell pid_cell(const struct tw_sql_row *row, tw_process_number process)
{
    const struct tw_processes *model = row->track->trace->processes;

    return process && process < model->processes.count
               ? id_cell(model, model->processes.items[process].pid)
               : TW_NULL_CELL;
}

struct tw_cell tw_sql_tid(const struct tw_sql_row *row, tw_thread_number thread)
{
    const struct tw_thread *found = find_thread(row, thread);

    return found ? id_cell(row->track->trace->processes, found->tid) : TW_NULL_CELL;
}

struct tw_cell tw_sql_utid(const struct tw_sql_row *row, tw_thread_number thread)
{
    return unique_id(row, thread);
}

struct tw_cell tw_sql_pid_of_thread(const struct tw_sql_row *row, tw_thread_number thread)
{
    const struct tw_thread *found = find_thread(row, thread);

    return pid_cell(row, found ? found->process : 0);
}

struct tw_cell tw_sql_get_tid(struct tw_sql_row *row)
{
    return tw_sql_tid(row, row->track->thread);
}

struct tw_cell tw_sql_get_pid(struct tw_sql_row *row)
{
    return pid_cell(row, row->track->process);
}

struct tw_cell tw_sql_get_utid(struct tw_sql_row *row)
{
    return unique_id(row, row->track->thread);
}

struct tw_cell tw_sql_get_upid(struct tw_sql_row *row)
{
    return unique_id(row, row->track->process);
}

struct tw_cell tw_sql_get_number(struct tw_sql_row *row)
{
    return tw_cell_integer(row->track->number);
}

struct tw_cell tw_sql_get_value(struct tw_sql_row *row)
{
    struct tw_value value = row->interval.value;

    if (value.type == TW_VALUE_STRING)
        return tw_cell_text(tw_names_text(tw_state_names(row->track->state), value.string));
    return value.type == TW_VALUE_REAL ? tw_cell_real(value.real) : tw_cell_integer(value.integer);
}

struct tw_cell tw_sql_written(struct tw_sql_row *row)
{
    struct tw_str text = tw_buffer_str(&row->text.out);
    bool ok = tw_buffer_check(&row->text.out, &row->err);

    tw_buffer_clear(&row->text.out);
    row->text.needs_comma = false;
    return ok ? tw_cell_text(text) : TW_NULL_CELL;
}

static bool seek_interval(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    /* A join often comes back to where it has just been. */
    if (row->sought.track == row->track && row->sought.least_ns == window->least_ns &&
        tw_series_seek_nearby(&row->intervals.records, tw_sql_window_from(window)))
        return true;
    row->sought.track = row->track;
    row->sought.least_ns = window->least_ns;
    tw_intervals_seek_long(&row->intervals, row->track->state, row->track->attr,
                           tw_sql_window_from(window), window->least_ns);
    tw_intervals_skip_nulls(&row->intervals);
    return true;
}

static enum tw_step next_interval(struct tw_sql_row *row)
{
    enum tw_step step = tw_intervals_next(&row->intervals, &row->interval, &row->err);

    row->start_ns = row->interval.start_ns;
    row->end_ns = row->interval.end_ns;
    return step;
}

const struct tw_sql_reader tw_sql_interval_reader = { seek_interval, next_interval, .seek_rows = 50,
                                                      .skips_short = true,
                                                      .gives_intervals = true };

bool tw_sql_add_track(tw_sql_tracks *tracks, struct tw_sql_track track, struct tw_error *err)
{
    return (track.state && !track.attr) || tw_array_push(tracks, track) || tw_fail_memory(err);
}

/* What it opens is never freed, like all that a track points to. */
static bool open_system(struct tw_sql_trace *trace, struct tw_str name, struct tw_sql_track *track,
                        struct tw_error *err)
{
    struct tw_store *store = tw_sql_store(trace, name, err);

    for (size_t i = 0; store && i < trace->files.count; i++) {
        if (trace->files.items[i].store == store)
            track->system = trace->files.items[i].name;
    }
    track->state = store ? tw_state_open(store, err) : NULL;
    return track->state;
}

bool tw_sql_list_attributes(struct tw_sql_trace *trace, struct tw_str prefix, tw_sql_tracks *tracks,
                            bool (*add)(tw_sql_tracks *tracks, struct tw_sql_track attribute,
                                        struct tw_error *err),
                            struct tw_error *err)
{
    struct tw_buffer names = { 0 };
    bool ok = tw_sql_state_names(trace, &names, err);

    for (struct tw_decoder in = tw_buffer_decoder(&names); ok && tw_decoder_left(&in);) {
        struct tw_str name = tw_decode_sized(&in);
        struct tw_sql_track track = { 0 };

        if (!tw_str_starts(name, prefix))
            continue;
        ok = open_system(trace, name, &track, err);
        while (ok && ++track.attr < tw_state_attr_count(track.state))
            ok = add(tracks, track, err);
    }
    tw_buffer_free(&names);
    return ok;
}
