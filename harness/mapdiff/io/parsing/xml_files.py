"""XML into elements, with errors that give the place."""

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from mapdiff.data.limits import XML_DEPTH
from mapdiff.data.messages import InputError
from mapdiff.io.parsing.files import read_bytes


def parse_xml(path: Path) -> Element:
    """With tags in lower case."""

    def refuse_entities(*_: object) -> None:
        raise InputError("limit", f"{path} declares XML entities, which no annotation format uses.")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entities
    try:
        parser.Parse(read_bytes(path), True)
    except InputError:
        raise
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError("malformed", f"{path} is not valid XML: {error}.") from None
    root = builder.close()
    level = [root]
    for _ in range(XML_DEPTH):
        for element in level:
            element.tag = element.tag.lower()
        if not (level := [child for element in level for child in element]):
            return root
    raise InputError("limit", f"{path} nests deeper than the limit of {XML_DEPTH} levels.")
