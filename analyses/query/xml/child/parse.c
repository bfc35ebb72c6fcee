#include "analyses/query/xml/child/parse.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>

#include "analyses/query/xml/child/report.h"

/* The first, since later ones only follow from it. */
static struct {
    int line;
    char message[300];
} fault;

static void note_fault(int line, struct tw_str message)
{
    if (!*fault.message) {
        fault.line = line;
        snprintf(fault.message, sizeof fault.message, "%.*s", TW_STR_ARG(message));
    }
}

static void on_error(void *context, const xmlError *error)
{
    struct tw_str message = tw_str_of(error->message ? error->message : "this is not XML");

    (void)context;
    if (error->level >= XML_ERR_ERROR)
        note_fault(error->line, tw_str_take_until(&message, '\n'));
}

/* Only a document type can declare entities, so none is ever expanded or fetched. */
static void on_document_type(void *parser, const xmlChar *name, const xmlChar *public_id,
                             const xmlChar *system_id)
{
    (void)name;
    (void)public_id;
    (void)system_id;
    note_fault(xmlSAX2GetLineNumber(parser), TW_STR("<!DOCTYPE> is not supported"));
    xmlStopParser(parser);
}

/* Those with a namespace, such as xsi:noNamespaceSchemaLocation, are meant for other programs. */
static json_t *attributes_of(const xmlNode *node)
{
    json_t *attributes = json_object();

    for (const xmlAttr *each = node->properties; each; each = each->next) {
        xmlChar *value = xmlNodeGetContent((const xmlNode *)each);

        tw_xml_need(each->ns || json_object_set_new(attributes, (const char *)each->name,
                                                    json_string((const char *)value)) == 0);
        xmlFree(value);
    }
    return attributes;
}

static json_t *element_of(const xmlNode *node)
{
    json_t *children = json_array();

    for (const xmlNode *child = node->children; child; child = child->next) {
        if (child->type == XML_ELEMENT_NODE)
            tw_xml_need(json_array_append_new(children, element_of(child)) == 0);
        else if (child->type == XML_TEXT_NODE && !xmlIsBlankNode(child))
            tw_xml_need(json_array_append_new(children, json_pack("{sssi}", "tag", "#text", "line",
                                                                  (int)xmlGetLineNo(node))) == 0);
    }
    json_t *element = json_pack("{sssisoso}", "tag", node->name, "line", (int)xmlGetLineNo(node),
                                "attributes", attributes_of(node), "children", children);

    tw_xml_need(element);
    return element;
}

json_t *tw_xml_parse(struct tw_str bytes)
{
    xmlParserCtxt *parser = xmlNewParserCtxt();

    tw_xml_need(parser);
    parser->sax->internalSubset = on_document_type;
    /* The cast is for libxml2 before 2.12, whose errors are not const. */
    xmlSetStructuredErrorFunc(NULL, (xmlStructuredErrorFunc)on_error);
    xmlDoc *document = xmlCtxtReadMemory(parser, bytes.data, (int)bytes.size, NULL, NULL,
                                         XML_PARSE_NONET | XML_PARSE_NOCDATA | XML_PARSE_BIG_LINES);

    if (*fault.message || !xmlDocGetRootElement(document))
        tw_xml_fail(fault.line, "%s", *fault.message ? fault.message : "the file is empty");
    return element_of(xmlDocGetRootElement(document));
}
