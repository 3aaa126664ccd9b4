stridewise_c_library(c stridewise api oracle.cpp $<TARGET_OBJECTS:stridewise_layout_c_objects>)
