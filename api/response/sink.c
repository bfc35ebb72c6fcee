#include "api/response/sink.h"

#include "base/text/units.h"

/* The TypeScript client reads longer numbers as big integers, and then rejects them. */
#define LARGEST_PLAIN_NUMBER INT64_C(99999999999999)

static struct tw_json_sink *own(struct tw_sink *sink)
{
    return (struct tw_json_sink *)sink;
}

const char *tw_data_type_name(enum tw_data_type type)
{
    static const char *const names[] = {
        [TW_DATA_STRING] = "STRING",
        [TW_DATA_NUMBER] = "NUMBER",
        [TW_DATA_BINARY_NUMBER] = "BINARY_NUMBER",
        [TW_DATA_TIMESTAMP] = "TIMESTAMP",
        [TW_DATA_DURATION] = "DURATION",
        [TW_DATA_TIME_RANGE] = "TIME_RANGE",
    };

    return names[type];
}

static void write_times(const struct tw_json_sink *sink, struct tw_range times)
{
    tw_json_int(sink->json, "start", tw_part_public_time(sink->part, times.start_ns));
    tw_json_int(sink->json, "end", tw_part_public_time(sink->part, times.end_ns));
}

/* Only the entries of time graphs have spans of their own. */
static void write_span(const struct tw_json_sink *sink, const struct tw_entry *entry)
{
    const struct tw_view *view = &sink->part->view;

    write_times(sink, TW_TIME_GRAPHS & TW_TYPE(view->output->type) ? entry->span : view->span);
}

static void write_metadata(struct tw_json *json, const struct tw_metadata *metadata)
{
    tw_json_begin_object(json, "metadata");
    for (size_t i = 0; i < TW_MAX_METADATA && metadata[i].key; i++) {
        int64_t number = metadata[i].number;

        tw_json_begin_array(json, metadata[i].key);
        if (metadata[i].text.data)
            tw_json_str(json, NULL, metadata[i].text);
        else if (number > LARGEST_PLAIN_NUMBER || number < -LARGEST_PLAIN_NUMBER)
            tw_json_text(json, NULL, tw_label_integer(number).text);
        else
            tw_json_int(json, NULL, number);
        tw_json_end_array(json);
    }
    tw_json_end_object(json);
}

/* The editors' tree gives a blank name no height, and the names below it would slip. */
static struct tw_str visible(struct tw_str name)
{
    struct tw_str rest = name.data ? name : TW_STR("");

    tw_str_take_blanks(&rest);
    return rest.size ? name : TW_STR("\u00a0");
}

static void write_entry(struct tw_sink *sink, const struct tw_entry *entry)
{
    struct tw_json *json = own(sink)->json;

    tw_json_begin_object(json, NULL);
    tw_json_int(json, "id", tw_part_public_id(own(sink)->part, entry->id));
    tw_json_int(json, "parentId", tw_part_public_id(own(sink)->part, entry->parent));
    tw_json_begin_array(json, "labels");
    for (size_t i = 0; i < TW_MAX_LABELS && (entry->labels[i].data || i < own(sink)->label_count);
         i++)
        tw_json_str(json, NULL, i ? entry->labels[i] : visible(entry->labels[i]));
    tw_json_end_array(json);
    if (own(sink)->with_spans)
        write_span(own(sink), entry);
    if (entry->is_default)
        tw_json_bool(json, "isDefault", true);
    tw_json_bool(json, "hasData", entry->has_data);
    if (entry->metadata[0].key)
        write_metadata(json, entry->metadata);
    tw_json_end_object(json);
}

void tw_json_sink_end_row(struct tw_json_sink *sink)
{
    if (sink->row_is_open) {
        tw_json_end_array(sink->json);
        tw_json_end_object(sink->json);
    }
    sink->row_is_open = false;
}

static void write_row(struct tw_sink *sink, uint32_t entry)
{
    struct tw_json *json = own(sink)->json;

    tw_json_sink_end_row(own(sink));
    tw_json_begin_object(json, NULL);
    tw_json_int(json, "entryId", tw_part_public_id(own(sink)->part, entry));
    tw_json_begin_array(json, "states");
    own(sink)->row_is_open = true;
}

static void write_color(struct tw_json *json, const char *key, uint32_t color)
{
    static const char digits[] = "0123456789abcdef";
    char text[] = "\"#RRGGBB\"";

    for (size_t at = strlen("\"#RRGGB"); at > 1; at--, color >>= 4)
        text[at] = digits[color & 0xf];
    tw_json_raw(json, key, (struct tw_str){ text, sizeof text - 1 });
}

static void write_look(struct tw_json *json, const struct tw_look *look, const char *color_key)
{
    if (look->label.data)
        tw_json_str(json, "label", look->label);
    if (!look->style)
        return;
    tw_json_begin_object(json, "style");
    tw_json_text(json, "parentKey", look->style);
    tw_json_begin_object(json, "values");
    if (look->has_color)
        write_color(json, color_key, look->color);
    if (look->height > 0)
        tw_json_real(json, "height", (double)(int)(TW_MIN(look->height, 1) * 1000) / 1000);
    tw_json_end_object(json);
    tw_json_end_object(json);
}

static void write_whole_style(struct tw_json *json, const char *key, const struct tw_style *style)
{
    tw_json_begin_object(json, key);
    tw_json_begin_object(json, "values");
    tw_json_text(json, "style-name", style->key);
    if (style->group)
        tw_json_text(json, "style-group", style->group);
    write_color(json, "background-color", style->color);
    write_color(json, "color", style->color);
    tw_json_real(json, "height", style->height);
    if (style->opacity > 0)
        tw_json_real(json, "opacity", style->opacity);
    if (style->symbol)
        tw_json_text(json, "symbol-type", style->symbol);
    tw_json_end_object(json);
    tw_json_end_object(json);
}

TW_HOT static void write_state(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                               const struct tw_look *look)
{
    struct tw_json *json = own(sink)->json;
    struct tw_fit fit = own(sink)->part->fit;

    if (fit.weight && tw_fit_to_axis(fit, start_ns) == tw_fit_to_axis(fit, end_ns))
        return;
    tw_json_begin_object(json, NULL);
    write_times(own(sink), (struct tw_range){ start_ns, end_ns });
    write_look(json, look, "background-color");
    if (own(sink)->tags)
        tw_json_int(json, "tags", own(sink)->tags);
    tw_json_end_object(json);
}

TW_HOT static void write_arrow(struct tw_sink *sink, uint32_t source, uint32_t target,
                               struct tw_range times, const char *style)
{
    struct tw_json *json = own(sink)->json;

    tw_json_begin_object(json, NULL);
    write_times(own(sink), times);
    tw_json_int(json, "sourceId", tw_part_public_id(own(sink)->part, source));
    tw_json_int(json, "targetId", tw_part_public_id(own(sink)->part, target));
    write_look(json, &(struct tw_look){ .style = style }, "color");
    tw_json_end_object(json);
}

static void write_mark(struct tw_sink *sink, int32_t entry, struct tw_range times,
                       const struct tw_look *look)
{
    struct tw_json *json = own(sink)->json;
    int64_t start_ns = tw_part_public_time(own(sink)->part, times.start_ns);

    tw_json_begin_object(json, NULL);
    tw_json_int(json, "time", start_ns);
    tw_json_int(json, "duration", tw_part_public_time(own(sink)->part, times.end_ns) - start_ns);
    tw_json_int(json, "entryId", tw_part_public_id(own(sink)->part, entry));
    tw_json_text(json, "type", "CHART");
    if (own(sink)->mark_style) {
        write_look(json, &(struct tw_look){ .label = look->label }, "color");
        write_whole_style(json, "style", own(sink)->mark_style);
    } else {
        write_look(json, look, "color");
    }
    tw_json_end_object(json);
}

static void write_detail(struct tw_sink *sink, struct tw_str key, struct tw_str value)
{
    tw_json_foreign_key(own(sink)->json, key);
    tw_json_str(own(sink)->json, NULL, value);
}

static void write_style(struct tw_sink *sink, const struct tw_style *style)
{
    write_whole_style(own(sink)->json, style->key, style);
}

struct tw_json_sink tw_json_sink_of(struct tw_json *json)
{
    return (struct tw_json_sink){ .sink = { write_entry, write_row, write_state, write_arrow,
                                            write_mark, write_detail, write_style },
                                  .json = json };
}
